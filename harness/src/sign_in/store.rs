//! The file in which `mcproof login` keeps the tokens for one server. Only its owner can read it.

use super::{
    Token,
    fetch::Web,
    grants::{Grant, Registration},
};
use crate::{
    Error,
    files::{self, Lock},
    invocation::private_folder,
    secrets::Secrets,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use std::{fs, io::Write, path::PathBuf};
use url::Url;

const MAX_FILE_BYTES: usize = 1 << 20;
const LOG_IN_AGAIN: &str = "run `mcproof login` again";

pub struct Store {
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Login {
    registration: Registration,
    access: Token,
    refresh: Option<String>,
}

impl Store {
    /// The name comes from the whole URL, so the tokens go to no other.
    pub fn of(server: &Url) -> Option<Self> {
        let name = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, server.as_str().as_bytes()));
        Some(Self { path: private_folder()?.join("logins").join(format!("{name}.json")) })
    }

    pub(super) fn save(&self, registration: Registration, grant: Grant) -> Result<(), Error> {
        let login = Login { registration, access: grant.access, refresh: grant.refresh };
        let folder = self.path.parent().expect("the path has a folder");

        // Only its owner can read a file that `tempfile` creates.
        let write = || {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec(&login)?)?;
            file.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|cause| Error::file("write", &self.path, cause))
    }

    /// The parser's own message is not shown, because it could quote a secret.
    fn load(&self) -> Result<Login, Error> {
        let text = files::text(&self.path, MAX_FILE_BYTES, "a login")?;
        serde_json::from_str(&text).map_err(|_| Error::SignIn(format!("the stored login is damaged; {LOG_IN_AGAIN}")))
    }

    /// A refresh token may be good for one use, so other runs wait while it is spent and replaced.
    pub(super) async fn token(
        &self,
        web: &Web,
        refused: Option<&HeaderValue>,
        secrets: &Secrets,
    ) -> Result<Token, Error> {
        let _lock = Lock::on(&self.path)?;
        let Login { registration, access, refresh } = self.load()?;
        refresh.iter().chain(&registration.secret).for_each(|secret| secrets.learn(secret));
        if !access.needs_renewal(refused) {
            return Ok(access);
        }

        let refresh = refresh.ok_or_else(|| Error::SignIn(format!("the stored token has expired; {LOG_IN_AGAIN}")))?;
        let renewal = registration.refresh(web, &refresh).await;
        let mut grant = renewal.map_err(|why| Error::SignIn(format!("{why}; {LOG_IN_AGAIN}")))?;
        secrets.learn(grant.refresh.get_or_insert(refresh));

        let access = grant.access.clone();
        self.save(registration, grant)?;
        Ok(access)
    }
}
