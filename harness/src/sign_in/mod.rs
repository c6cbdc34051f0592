//! Gets the access tokens for a protected server, and renews them during a run.
//!
//! Nothing here runs unless the user has asked to sign in: by an option, or earlier by `mcproof login`.

mod discovery;
mod fetch;
mod grants;
pub mod login;
mod mock_issuer;
mod store;

pub use fetch::Web;
pub use grants::ClientCredentials;
pub use mock_issuer::MockIssuer;
pub use store::Store;

use crate::{Error, launcher::Group, secrets::Secrets};
use http::HeaderValue;
use mcproof_model::Credentials;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    fmt,
    process::Stdio,
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};
use tokio::{io::AsyncReadExt, sync::Mutex, task::spawn_local, time::timeout};
use url::Url;

/// A token is renewed this long before it expires, or after three quarters of its life if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// A younger token that is refused has not expired, so another would fare no better.
const SHORTEST_LIFE: Duration = Duration::from_millis(500);
const TOKEN_COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TOKEN_BYTES: u64 = 64 << 10;

/// Where tokens come from.
pub enum Source {
    ClientCredentials(ClientCredentials),
    /// A program that prints one.
    Command(Vec<String>),
    /// What `mcproof login` has stored.
    Login(Store),
    MockIssuer(Box<MockIssuer>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Token {
    value: String,
    issued: SystemTime,
    /// `None` if only a refusal will tell.
    lifetime: Option<Duration>,
}

impl Token {
    fn new(value: &str, lifetime: Option<Duration>) -> Self {
        Self { value: value.into(), issued: SystemTime::now(), lifetime }
    }

    fn age(&self) -> Duration {
        self.issued.elapsed().unwrap_or_default()
    }

    /// `refused` is the header that the server has just turned down, if it has.
    fn needs_renewal(&self, refused: Option<&HeaderValue>) -> bool {
        let is_old = self.lifetime.is_some_and(|lifetime| self.age() > lifetime - RENEWAL_MARGIN.min(lifetime / 4));
        is_old || (refused.is_some() && self.header().as_ref() == refused && self.age() >= SHORTEST_LIFE)
    }

    fn header(&self) -> Option<HeaderValue> {
        let mut header = HeaderValue::try_from(format!("Bearer {}", self.value)).ok()?;
        header.set_sensitive(true);
        Some(header)
    }
}

/// The first caller's access to the server, which all connections of a run share.
pub struct SignIn {
    source: Source,
    web: Web,
    /// Each token is added to these before it is used.
    secrets: Secrets,
    /// By the server's URL, whose port may differ from one start to the next.
    tokens: Mutex<HashMap<Url, Token>>,
    failure: OnceLock<String>,
}

impl fmt::Debug for SignIn {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("SignIn")
    }
}

impl SignIn {
    pub fn new(source: Source, web: Web, secrets: &Secrets) -> Arc<Self> {
        Arc::new(Self { source, web, secrets: secrets.clone(), tokens: Mutex::default(), failure: OnceLock::new() })
    }

    /// Why no token can be had. The run cannot go on then.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    pub fn can_forge(&self) -> bool {
        matches!(self.source, Source::MockIssuer(_))
    }

    /// The `Authorization` header for a request. `refused` is the one that has just drawn a 401 for it.
    pub async fn header(
        self: &Arc<Self>,
        server: &Url,
        credentials: Credentials,
        refused: Option<&HeaderValue>,
    ) -> Option<HeaderValue> {
        if let Source::MockIssuer(issuer) = &self.source
            && credentials.is_forged()
        {
            return self.accept(issuer.issue(&self.web, server, credentials).await)?.header();
        }
        if let Some(token) = self.tokens.lock().await.get(server).filter(|token| !token.needs_renewal(refused)) {
            return token.header();
        }

        // The request may be dropped, and a refresh token that is spent halfway is lost.
        spawn_local(self.clone().renew(server.clone(), refused.cloned())).await.ok()?
    }

    async fn renew(self: Arc<Self>, server: Url, refused: Option<HeaderValue>) -> Option<HeaderValue> {
        let mut tokens = self.tokens.lock().await;

        let is_needed = tokens.get(&server).is_none_or(|token| token.needs_renewal(refused.as_ref()));
        if is_needed && self.failure().is_none() {
            let token = match &self.source {
                Source::ClientCredentials(client) => client.sign_in(&self.web, &server).await,
                Source::Command(command) => token_of_command(command).await,
                Source::Login(store) => store.token(&self.web, refused.as_ref(), &self.secrets).await,
                Source::MockIssuer(issuer) => issuer.issue(&self.web, &server, Credentials::Own).await,
            };
            tokens.extend(self.accept(token).map(|token| (server.clone(), token)));
        }
        tokens.get(&server)?.header()
    }

    fn accept(&self, token: Result<Token, Error>) -> Option<Token> {
        let why = match token {
            Ok(token) if token.header().is_some() => {
                self.secrets.learn(&token.value);
                return Some(token);
            }
            Ok(_) => "the token holds a character that a header cannot".into(),
            // A server that is down is for the run to notice.
            Err(Error::Unreachable(_)) => return None,
            Err(why) => why.to_string(),
        };

        self.failure.get_or_init(|| format!("could not sign in: {}", self.secrets.mask(&why)));
        None
    }
}

/// The command's stderr is not shown, since it may hold secrets that mcproof does not know.
async fn token_of_command(command: &[String]) -> Result<Token, Error> {
    let failed = |why: &str| Error::Process(format!("--token-command {why}"));
    let mut process = Group::start(&command[0], None, |process| {
        process.args(&command[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    })?;

    let mut output = String::new();
    let run = async {
        process.take_stdout()?.take(MAX_TOKEN_BYTES).read_to_string(&mut output).await.ok()?;
        process.wait().await.ok()
    };
    match timeout(TOKEN_COMMAND_TIMEOUT, run).await {
        Ok(Some(status)) if status.success() => {}
        Ok(_) => return Err(failed("failed; run it by itself to see why")),
        Err(_) => return Err(failed("did not end within a minute")),
    }

    match output.split_whitespace().collect::<Vec<_>>()[..] {
        [token] | ["Bearer", token] => Ok(Token::new(token, None)),
        _ => Err(failed("has to print a token, and nothing else")),
    }
}
