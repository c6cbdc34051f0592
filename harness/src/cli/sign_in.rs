//! The options by which a run signs in, and the command `mcproof login`.

use super::{
    print_to_stderr,
    settings::{environment, expand},
    values::{self, Words},
};
use crate::{
    Error, commands,
    secrets::Secrets,
    sign_in::{ClientCredentials, MockIssuer, Source, Store, Web, login::Login},
};
use clap::Args;
use mcproof_reports::text::inert;
use std::{io, path::PathBuf, process::ExitCode, time::Duration};
use url::Url;

const SIGNING_IN: &str = "Signing in";
/// How long `login` waits for each HTTP response.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);

/// Who mcproof is to an authorization server, and what it asks for.
#[derive(Args, Clone, Debug)]
pub struct Identity {
    /// The id of a registered OAuth client. A run signs in with it and --client-secret
    #[arg(long, value_name = "ID", help_heading = SIGNING_IN)]
    pub client_id: Option<String>,
    /// That client's secret; ${VAR} is read from the environment
    #[arg(long, value_name = "SECRET", help_heading = SIGNING_IN)]
    pub client_secret: Option<String>,
    /// The authorization server [default: the one that the server names]
    #[arg(long, value_name = "URL", help_heading = SIGNING_IN)]
    pub issuer: Option<String>,
    /// A scope to ask for. Repeatable [default: those that the server names]
    #[arg(long, value_name = "SCOPE", help_heading = SIGNING_IN)]
    pub scope: Vec<String>,
}

impl Identity {
    fn secret(&self, secrets: &mut Secrets) -> Result<Option<String>, Error> {
        let Some(template) = &self.client_secret else { return Ok(None) };
        if self.client_id.is_none() {
            return Err(Error::Usage("--client-secret needs --client-id".into()));
        }

        let secret = expand(template, environment).map_err(|why| Error::Usage(format!("--client-secret {why}")))?;
        secrets.learn(&secret);
        Ok(Some(secret))
    }
}

#[derive(Args, Clone, Debug)]
pub struct SignInArgs {
    #[command(flatten)]
    pub identity: Identity,
    /// A command that prints an access token. It is run again when that has expired
    #[arg(long, value_name = "COMMAND", value_parser = values::command, help_heading = SIGNING_IN)]
    pub token_command: Option<Words>,
    /// Be the issuer http://127.0.0.1:PORT, which the server has to trust, and try bad tokens too
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..), help_heading = SIGNING_IN)]
    pub mock_issuer: Option<u16>,
}

impl SignInArgs {
    /// The options that each choose a way to get a token.
    pub fn ways(&self) -> Vec<&'static str> {
        let options = [
            ("--client-id", self.identity.client_id.is_some()),
            ("--token-command", self.token_command.is_some()),
            ("--mock-issuer", self.mock_issuer.is_some()),
        ];
        options.into_iter().filter(|(_, is_given)| *is_given).map(|(option, _)| option).collect()
    }

    /// With no option and no `Authorization` header, it is what `mcproof login` has stored for the URL, if anything.
    pub fn source(&self, url: &str, has_header: bool, secrets: &mut Secrets) -> Result<Option<Source>, Error> {
        let mut ways = self.ways();
        ways.extend(has_header.then_some("an Authorization header"));
        if let [first, second, ..] = ways[..] {
            return Err(Error::Usage(format!("{first} and {second} are two ways to sign in; leave out one")));
        }

        let Identity { client_id, issuer, scope, .. } = self.identity.clone();
        let secret = self.identity.secret(secrets)?;

        Ok(if let Some(id) = client_id {
            let help = "--client-id needs --client-secret; to sign in as a user, run `mcproof login`";
            let secret = secret.ok_or_else(|| Error::Usage(help.into()))?;
            Some(Source::ClientCredentials(ClientCredentials { id, secret, issuer, scopes: scope }))
        } else if let Some(command) = &self.token_command {
            Some(Source::Command(command.0.clone()))
        } else if let Some(port) = self.mock_issuer {
            Some(Source::MockIssuer(MockIssuer::start(port, scope)?.into()))
        } else {
            let store = Url::parse(url).ok().and_then(|server| Store::of(&server));
            store.filter(|store| !has_header && store.path.exists()).map(Source::Login)
        })
    }
}

#[derive(Args, Debug)]
pub struct LoginArgs {
    /// The server's HTTP endpoint, exactly as later runs will give it
    #[arg(long)]
    url: Url,
    #[command(flatten)]
    identity: Identity,
    /// Have the browser sent back to http://127.0.0.1:PORT/callback [default: a free port]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// Remove the stored tokens, and do not sign in
    #[arg(long)]
    forget: bool,
}

impl LoginArgs {
    pub fn run(&self) -> Result<ExitCode, Error> {
        let store = Store::of(&self.url).ok_or_else(|| Error::Output("there is no home folder".into()))?;
        if self.forget {
            return forget(&store);
        }

        let mut secrets = Secrets::of_environment();
        let secret = self.identity.secret(&mut secrets)?;
        let Identity { client_id, issuer, scope, .. } = self.identity.clone();
        let client = client_id.map(|id| (id, secret));
        let login = Login { server: self.url.clone(), client, issuer, scopes: scope, port: self.port.unwrap_or(0) };

        let web = Web { ca_cert: self.ca_cert.clone(), timeout: LOGIN_TIMEOUT };
        commands::block_on(login.run(&web, &store, |url| self.show(url)))?.map_err(|why| why.masked(&secrets))?;

        print_to_stderr("Signed in. Runs with the same --url will use this login.\n");
        Ok(ExitCode::SUCCESS)
    }

    fn show(&self, url: &Url) {
        print_to_stderr(&format!("To sign in, open {}\n", inert(url.as_str())));
        if !self.no_browser {
            // If no browser opens, the user has the address.
            open::that_detached(url.as_str()).ok();
        }
    }
}

fn forget(store: &Store) -> Result<ExitCode, Error> {
    match std::fs::remove_file(&store.path) {
        Ok(()) => print_to_stderr("The stored tokens are removed.\n"),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => print_to_stderr("There is no login for this URL.\n"),
        Err(cause) => return Err(Error::file("remove", &store.path, cause)),
    }
    Ok(ExitCode::SUCCESS)
}
