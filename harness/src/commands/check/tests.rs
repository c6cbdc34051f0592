//! The suite keeps the client's half of the invariants. Reports hold only the server's findings, so this looks inside.

use super::SuiteRun;
use crate::{
    cli::Target,
    commands::{Watch, block_on},
    run::Dialects,
    serve,
    transport::free_port,
};
use clap::Parser;
use mcproof_model::{ABSENT, Revision, Side};
use pretty_assertions::assert_eq;
use std::{rc::Rc, time::Duration};
use tokio::{net::TcpStream, task::spawn_local, time::sleep};

#[derive(Parser)]
struct Options<T: clap::Args> {
    #[command(flatten)]
    inner: T,
}

fn options<T: clap::Args>(line: &str) -> T {
    Options::parse_from(line.split(' ')).inner
}

#[test]
fn only_deliberate_probes_break_the_rules_of_the_client() {
    let test = async {
        let port = free_port().unwrap();
        spawn_local(serve::run(options(&format!("serve --http {port}"))));
        while TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            sleep(Duration::from_millis(10)).await;
        }
        let target: Target = options(&format!("check --call all --revision all --url http://127.0.0.1:{port}/mcp"));
        let config = Rc::new(target.config().unwrap());
        let (mut dialects, mut revisions) = (Dialects::new(config.clone(), config.revisions), Vec::new());
        while let Some(interpreter) = dialects.next().await.unwrap() {
            let SuiteRun { interpreter, unreachable, .. } =
                SuiteRun::perform(interpreter, &Watch::default(), |_| true).await;
            assert_eq!(unreachable, None);
            assert!(interpreter.inventory.proven("add_extras").is_some(), "the list never changed");
            let findings = interpreter.client.model().ledger().findings().iter();
            let own: Vec<_> =
                findings.filter(|finding| finding.rule.side == Side::Client).map(|finding| &finding.message).collect();
            assert!(own.iter().any(|message| message.contains(ABSENT)), "the client is not being judged");
            // `extra` is the one tool that leaves the list, and is then called to see whether it still runs.
            let is_probe = |message: &str| message.contains(ABSENT) || message.contains("\"extra\"");
            assert_eq!(own.into_iter().filter(|message| !is_probe(message)).collect::<Vec<_>>(), [""; 0]);
            revisions.push(interpreter.client.revision());
        }
        assert_eq!(revisions, Revision::ALL);
    };
    block_on(test).unwrap();
}
