//! A bare server on the official Rust SDK: on stdio, or on HTTP if it is given a port.

use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    schemars, tool, tool_handler, tool_router,
    transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager},
};
use std::{error::Error, time::Duration};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Weight {
    ounces: f64,
}

#[derive(Clone)]
struct Bare;

#[tool_router]
impl Bare {
    #[tool(description = "Converts ounces to grams.")]
    fn grams(&self, Parameters(weight): Parameters<Weight>) -> String {
        (weight.ounces * 28.0).to_string()
    }

    #[tool(description = "Takes long enough for another request to overtake it.")]
    async fn simmer(&self) -> String {
        tokio::time::sleep(Duration::from_millis(200)).await;
        "done".into()
    }
}

#[tool_handler]
impl ServerHandler for Bare {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let Some(port) = std::env::args().nth(1) else {
        Bare.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };

    let service: StreamableHttpService<Bare, LocalSessionManager> =
        StreamableHttpService::new(|| Ok(Bare), Default::default(), Default::default());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}
