//! Settings that mean the same to most servers, and so are known by their names or their form.

use super::addresses::{Address, usual_port};
use super::inputs::{Input, Kind};
use super::proposed::{Findings, Origin};
use super::reasons::Doubt;
use crate::clients;

/// For a server that is not in the table. Returns each address with its input's name.
pub(super) fn propose_addresses(
    inputs: &[Input],
    findings: &mut Findings,
) -> Vec<(String, Address)> {
    let mut addresses = Vec::new();
    for input in inputs.iter().filter(|input| !clients::is_for_the_runner(&input.name)) {
        let Some(value) = input.value.likely() else { continue };
        let address = Address::parse(value, None).filter(|_| value != "public");
        if let Some(address) = address.or_else(|| connection_to(input, value, inputs)) {
            address.propose(Origin::Entry, findings);
            addresses.push((input.name.clone(), address));
        }
    }
    addresses
}

/// Those that would have no effect here.
pub(super) fn doubt(inputs: &[Input], findings: &mut Findings) {
    let is_explained = findings.doubts.iter().any(|doubt| matches!(doubt, Doubt::Known(_)));
    for input in inputs.iter().filter(|_| !is_explained) {
        let name = input.name.to_uppercase().replace('-', "_");
        let value = input.value.likely().unwrap_or_default().to_lowercase();
        let is_off = ["0", "false", "no"].contains(&&*value);
        let is_on = ["1", "true", "yes"].contains(&&*value) || input.kind == Kind::Flag;
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let skips = has(&["INSECURE", "NO_SSL_VERIFY", "SKIP_VERIFY", "SKIP_TLS"]);
        let checks = has(&["REJECT_UNAUTHORIZED", "SSL_VERIFY", "TLS_VERIFY", "VERIFY_SSL"]);
        if (skips && is_on) || (!skips && checks && is_off) {
            findings.doubt(Doubt::UncheckedCertificates(input.name.clone()));
        } else if name == "AWS_PROFILE" && input.is_set() {
            findings.doubt(Doubt::AwsProfile);
        }
    }
}

/// For a pair such as `MYSQL_HOST` and `MYSQL_PORT`, or `--db-host` and `--db-port`.
fn connection_to(input: &Input, host: &str, inputs: &[Input]) -> Option<Address> {
    let name = input.name.to_lowercase();
    let stem = name.strip_suffix("host")?;
    let given = inputs.iter().filter(|other| other.name.to_lowercase() == format!("{stem}port"));
    let port = given.filter_map(|other| other.value.likely()?.parse().ok()).next();
    let is_not_http = usual_port(stem).is_some()
        || is_for_mail(stem)
        || stem.contains("db")
        || stem.contains("database");
    Address::parse(&format!("tcp://{host}"), port.or(usual_port(stem))).filter(|_| is_not_http)
}

fn is_for_mail(name: &str) -> bool {
    ["imap", "smtp"].iter().any(|protocol| name.to_lowercase().contains(protocol))
}
