//! A server built on rmcp, the official Rust SDK, as a second opinion.

use crate::run::{LEGACY, MODERN, count_passes, failing_findings, mcproof, revisions, this_program};
use pretty_assertions::assert_eq;
use rmcp::{
    ServerHandler, ServiceExt, handler::server::wrapper::Parameters, schemars, serde, tool, tool_handler, tool_router,
};
use std::process::ExitCode;

pub const ROLE: &str = "--be-rmcp";

cases![a_server_on_rmcp_passes];

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(crate = "rmcp::serde")]
struct Weight {
    ounces: u16,
}

#[derive(Clone)]
struct Kitchen;

#[tool_router]
impl Kitchen {
    #[tool(description = "Converts ounces to grams.")]
    fn grams(&self, Parameters(weight): Parameters<Weight>) -> String {
        (u32::from(weight.ounces) * 28).to_string()
    }
}

#[tool_handler(name = "kitchen", version = "1.0.0")]
impl ServerHandler for Kitchen {}

#[tokio::main(flavor = "current_thread")]
pub async fn serve() -> ExitCode {
    match Kitchen.serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn a_server_on_rmcp_passes() {
    let report = mcproof("check --call all").on(&[&this_program(), ROLE]).exits(0).report();
    assert_eq!(failing_findings(&report), []);
    assert_eq!(revisions(&report), [LEGACY, MODERN]);

    for run in &report.runs {
        assert_eq!(run.server.as_deref(), Some("kitchen 1.0.0"));
        assert!(run.tools["grams"].successes > 0);
        assert!(count_passes(run) >= 25, "only {} rules pass in {}", count_passes(run), run.revision);
    }
}
