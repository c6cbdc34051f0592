//! TLS, for a server or a proxy.

use super::{DialError, proxy::Socket};
use crate::Error;
use rustls::{
    CertificateError, ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use std::{io, path::Path, sync::Arc};
use tokio_rustls::{TlsConnector, client::TlsStream};

pub struct Tls {
    connector: TlsConnector,
    has_ca_cert: bool,
}

impl Tls {
    /// Trusts the system's authorities, and those in the file.
    pub fn trusting(ca_cert: Option<&Path>) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if let Some(path) = ca_cert {
            add_authorities(&mut roots, path)
                .map_err(|error| error.in_option(format!("--ca-cert {}", path.display())))?;
        }

        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs only a C compiler to build")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder =
            builder.with_safe_default_protocol_versions().map_err(|error| Error::Internal(error.to_string()))?;
        let config = builder.with_root_certificates(roots).with_no_client_auth();

        Ok(Self { connector: Arc::new(config).into(), has_ca_cert: ca_cert.is_some() })
    }

    pub async fn secure<S: Socket>(&self, host: &str, socket: S) -> Result<TlsStream<S>, DialError> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(DialError::network)?;
        let secured = self.connector.connect(name, socket).await;

        secured.map_err(|error| DialError::Tls(format!("TLS failed: {error}{}", self.hint(&error))))
    }

    /// What the user can do about a failure.
    fn hint(&self, error: &io::Error) -> &'static str {
        let cause = error.get_ref().and_then(|cause| cause.downcast_ref());

        if !matches!(cause, Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer))) {
            ""
        } else if self.has_ca_cert {
            "; its authority is not among those that were given"
        } else {
            "; to trust a private authority, pass --ca-cert"
        }
    }
}

fn add_authorities(roots: &mut RootCertStore, path: &Path) -> Result<(), Error> {
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let (added, _) = roots.add_parsable_certificates(certificates.map_err(|error| Error::Input(error.to_string()))?);

    if added == 0 {
        return Err(Error::Input("it holds no certificate in PEM form".into()));
    }
    Ok(())
}
