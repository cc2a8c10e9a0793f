//! Sends spans to the collector that the `OTEL_` variables name, if they name one.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use opentelemetry::{Key, KeyValue};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use tokio::runtime::{Builder, Runtime};

use crate::net::OwnClient;
use crate::telemetry::traces::Tracer;

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

/// It is used on the exporter's own thread, which may be stuck for ever at no cost.
struct Collector {
    client: OwnClient,
    /// Made on that thread, since one cannot be dropped on tokio's own.
    runtime: OnceLock<std::io::Result<Runtime>>,
    patience: Duration,
    has_failed: AtomicBool,
}

/// The variables are often meant for another program, so no mistake in them stops the runner.
pub(super) fn tracer() -> Option<Tracer> {
    let exporters = variable("OTEL_TRACES_EXPORTER");
    let is_wanted = match &exporters {
        Some(names) => names.split(',').any(|name| name.trim() == "otlp"),
        None => exporter_variable("ENDPOINT").is_some(),
    };
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
        return None;
    } else if !is_wanted {
        if let Some(other) = exporters.filter(|names| names != "none") {
            tracing::warn!(
                "no spans are sent: OTEL_TRACES_EXPORTER is `{other}`, and the runner has only otlp"
            );
        }
        return None;
    }
    let exporter = exporter().inspect_err(|problem| tracing::warn!("no spans are sent: {problem}"));
    Some(Tracer::new(exporter.ok()?, &resource()))
}

fn exporter() -> Result<SpanExporter, String> {
    let protocol = match exporter_variable("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => {
            return Err(format!(
                "the runner does not speak `{other}`; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, whose port is usually 4318"
            ));
        }
    };
    if ["CERTIFICATE", "CLIENT_KEY"].into_iter().any(|name| exporter_variable(name).is_some()) {
        tracing::warn!(
            "the collector is sent no client certificate, and its own is checked only against the system's authorities or SSL_CERT_FILE"
        );
    }
    let timeout = exporter_variable("TIMEOUT").and_then(|millis| millis.parse().ok());
    let collector = Collector {
        client: OwnClient::new(),
        runtime: OnceLock::new(),
        patience: timeout.map_or(USUAL_TIMEOUT, Duration::from_millis),
        has_failed: false.into(),
    };
    let builder = SpanExporter::builder().with_http().with_protocol(protocol);
    builder.with_http_client(collector).build().map_err(|error| error.to_string())
}

fn resource() -> Resource {
    let given = Resource::builder().build().get(&Key::from_static_str("service.name"));
    if given.is_some_and(|name| !name.as_str().starts_with("unknown_service")) {
        return Resource::builder().build();
    }
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    Resource::builder().with_service_name("runner").with_attribute(version).build()
}

fn exporter_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_lowercase())
        .filter(|value| !value.is_empty())
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let runtime =
            self.runtime.get_or_init(|| Builder::new_current_thread().enable_all().build());
        let runtime = runtime.as_ref().map_err(ToString::to_string)?;
        let host = request.uri().host().unwrap_or_default().to_owned();
        let sent = runtime.block_on(self.client.fetch(request, self.patience));
        let problem = match &sent {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => Some(error.to_string()),
        };
        match (self.has_failed.swap(problem.is_some(), Ordering::Relaxed), problem) {
            (false, Some(problem)) => {
                tracing::warn!(
                    "cannot send spans to the collector at {host}: {problem}; they are dropped until it is back"
                );
            }
            (true, None) => tracing::info!("the collector at {host} takes spans again"),
            _ => {}
        }
        Ok(sent?)
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Collector")
    }
}
