//! Asks the system's name servers for the records by which a client finds a database's hosts.

use hickory_resolver::Resolver;
use hickory_resolver::proto::rr::{RData, RecordType};

use crate::grants::{Grants, may_look_up};

#[derive(Clone, Copy)]
pub(crate) enum RecordKind {
    Service,
    Text,
}

#[derive(Clone)]
pub(crate) enum Record {
    Service { priority: u16, weight: u16, port: u16, host: String },
    Text(Vec<Vec<u8>>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum QueryError {
    #[error("it is not granted")]
    NotGranted,
    #[error("its name was not found")]
    UnknownName,
    #[error("it has no such records")]
    NoRecords,
    #[error("no name server answered: {0}")]
    Failed(String),
}

/// A question can carry data too, so the name must be one that is granted TCP.
pub(crate) async fn query(
    name: &str,
    kind: RecordKind,
    grants: &Grants,
) -> Result<Vec<Record>, QueryError> {
    if !may_look_up(name, &grants.tcp) {
        return Err(QueryError::NotGranted);
    }
    let record_type = match kind {
        RecordKind::Service => RecordType::SRV,
        RecordKind::Text => RecordType::TXT,
    };
    // With its last dot, it is not tried under the system's search domains.
    let whole_name = format!("{}.", name.trim_end_matches('.'));
    let lookup =
        async { Resolver::builder_tokio()?.build()?.lookup(whole_name, record_type).await };
    match lookup.await {
        Ok(found) => Ok(found.answers().iter().filter_map(|answer| record(&answer.data)).collect()),
        Err(error) if error.is_nx_domain() => Err(QueryError::UnknownName),
        Err(error) if error.is_no_records_found() => Err(QueryError::NoRecords),
        Err(error) => Err(QueryError::Failed(error.to_string())),
    }
}

fn record(data: &RData) -> Option<Record> {
    match data {
        RData::SRV(service) => Some(Record::Service {
            priority: service.priority,
            weight: service.weight,
            port: service.port,
            host: service.target.to_ascii().trim_end_matches('.').into(),
        }),
        RData::TXT(text) => {
            Some(Record::Text(text.txt_data.iter().map(|piece| piece.to_vec()).collect()))
        }
        _ => None,
    }
}
