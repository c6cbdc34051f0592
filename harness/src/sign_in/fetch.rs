//! Single HTTP requests, as signing in needs them. No redirect is followed, since it could take a secret elsewhere.

use crate::{
    Error,
    transport::{Dialer, Pool, Request},
};
use http::{HeaderValue, header};
use http_body_util::{BodyExt, Limited};
use mcproof_model::mirror;
use oauth2::{HttpRequest, HttpResponse};
use serde_json::Value;
use std::{path::PathBuf, rc::Rc, time::Duration};
use tokio::time::timeout;

const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Web {
    pub ca_cert: Option<PathBuf>,
    pub timeout: Duration,
}

impl Web {
    pub(super) async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let (head, body) = request.into_parts();
        let dialer = Rc::new(Dialer::unpaced(&head.uri.to_string(), self.ca_cert.as_deref(), self.timeout)?);
        let failed = |why: String| Error::SignIn(format!("{}: {why}", dialer.url.origin().ascii_serialization()));

        let mut headers = head.headers;
        headers.insert(header::USER_AGENT, HeaderValue::from_static(concat!("mcproof/", env!("CARGO_PKG_VERSION"))));
        let request =
            Request { verb: head.method, headers, body: body.into(), is_repeatable: false, is_capitalized: false };

        let exchange = async {
            let response = Pool::new(dialer.clone()).forward(&request, &dialer.url).await;
            let (head, body) = response.map_err(|failure| failed(failure.to_string()))?.into_parts();
            let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|why| failed(why.to_string()))?;
            Ok(HttpResponse::from_parts(head, body.to_bytes().into()))
        };
        timeout(self.timeout, exchange).await.unwrap_or_else(|_| Err(failed("timed out".into())))
    }

    /// Sends a GET, or with a body a POST.
    pub(super) async fn json(&self, url: &str, body: Option<&Value>) -> Result<HttpResponse, Error> {
        let request = match body {
            Some(_) => http::Request::post(url).header(header::CONTENT_TYPE, mirror::JSON),
            None => http::Request::get(url),
        };

        let request = request.header(header::ACCEPT, "application/json, text/event-stream");
        let request = request.body(body.map(Value::to_string).unwrap_or_default().into_bytes());
        self.send(request.map_err(|_| Error::SignIn(format!("{url:?} is not a URL")))?).await
    }

    /// The JSON object at the first of the URLs that has one.
    pub(super) async fn first_document(&self, urls: &[String]) -> Result<Option<Value>, Error> {
        for url in urls {
            let response = self.json(secure(url)?, None).await?;
            let document = serde_json::from_slice(response.body()).ok().filter(Value::is_object);
            if response.status().is_success() && document.is_some() {
                return Ok(document);
            }
        }
        Ok(None)
    }
}

/// Refuses a URL to which secrets would travel in the clear.
pub(super) fn secure(url: &str) -> Result<&str, Error> {
    if url.starts_with("https://") || (url.starts_with("http://") && mirror::is_loopback(url)) {
        return Ok(url);
    }
    Err(Error::SignIn(format!("{url:?} has no HTTPS, and is not on this machine")))
}
