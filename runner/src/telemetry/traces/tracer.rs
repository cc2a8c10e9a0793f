//! Joins a call to its caller's trace, and hands its spans to the exporter.

use std::time::Duration;

use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{SpanContext, SpanKind, TraceContextExt, TraceFlags};
use opentelemetry::{Context, InstrumentationScope};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{
    BatchSpanProcessor, Config, IdGenerator, RandomIdGenerator, SamplingDecision, ShouldSample,
    SpanExporter, SpanProcessor,
};

use super::span::{EndedCall, Span};
use crate::json::{Json, Object};
use crate::supervisor::Request;

/// Each is a key of `_meta`, and a header.
pub(crate) const TRACE_PARENT: &str = "traceparent";
pub(crate) const TRACE_STATE: &str = "tracestate";

/// As much of either as the W3C asks a system to pass on.
const MAX_FIELD: u64 = 512;

/// How long an exit waits for the collector.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Tracer {
    /// It drops a span that finds its queue full.
    processor: BatchSpanProcessor,
    sampler: Box<dyn ShouldSample>,
    scope: InstrumentationScope,
}

/// What a request's `_meta` says of its trace.
struct Carried {
    parent: String,
    state: Option<String>,
}

impl Tracer {
    /// The sampler, the batches and the resource are as the `OTEL_` variables have them.
    pub(crate) fn new(exporter: impl SpanExporter + 'static, resource: &Resource) -> Self {
        let mut processor = BatchSpanProcessor::builder(exporter).build();
        processor.set_resource(resource);
        let scope = InstrumentationScope::builder("runner").with_version(env!("CARGO_PKG_VERSION"));
        Self { processor, sampler: Config::default().sampler, scope: scope.build() }
    }

    /// `None` if the call is not sampled. Otherwise its guest is told that its parent is now ours.
    pub(in crate::telemetry) fn begin(&self, request: &mut Request) -> Option<Span> {
        let context = Carried::by(&request.params.meta).map(|carried| {
            TraceContextPropagator::new().extract_with_context(&Context::new(), &carried)
        });
        let context = context.filter(|context| context.span().span_context().is_valid());
        let parent = context.as_ref().map(|context| context.span().span_context().clone());
        let ids = RandomIdGenerator::default();
        let trace_id = parent.as_ref().map_or_else(|| ids.new_trace_id(), SpanContext::trace_id);
        let sampling = self.sampler.should_sample(
            context.as_ref(),
            trace_id,
            request.method,
            &SpanKind::Server,
            &[],
            &[],
        );
        if sampling.decision != SamplingDecision::RecordAndSample {
            return None;
        }
        let state = sampling.trace_state;
        let own = SpanContext::new(trace_id, ids.new_span_id(), TraceFlags::SAMPLED, false, state);
        let span = Span::new(own, parent.map(|parent| parent.span_id()), request);
        let (trace, guest) = (u128::from_be_bytes(trace_id.to_bytes()), span.guest_span);
        let for_guest = format!("\"00-{trace:032x}-{guest}-01\"");
        request.params.meta.set(TRACE_PARENT, Json::Memory(for_guest.into()));
        Some(span)
    }

    pub(in crate::telemetry) fn end(&self, span: Span, call: EndedCall<'_>) {
        span.finish(call, &self.scope, |data| self.processor.on_end(data));
    }

    /// Blocks. The exporter has logged whatever is wrong with the collector.
    pub(in crate::telemetry) fn finish(&self) {
        let _ = self.processor.shutdown_with_timeout(PATIENCE);
    }
}

impl Carried {
    fn by(meta: &Object) -> Option<Self> {
        let field =
            |key| meta.get(key).filter(|value| value.len() <= MAX_FIELD).and(meta.string(key));
        Some(Self { parent: field(TRACE_PARENT)?, state: field(TRACE_STATE) })
    }
}

impl Extractor for Carried {
    fn get(&self, key: &str) -> Option<&str> {
        match key {
            TRACE_PARENT => Some(&self.parent),
            TRACE_STATE => self.state.as_deref(),
            _ => None,
        }
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACE_PARENT, TRACE_STATE]
    }
}
