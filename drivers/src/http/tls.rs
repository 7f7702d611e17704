//! TLS 1.2 and 1.3 on a non-blocking socket.

use std::io::{self, Read, Write};
use std::sync::Arc;

use chainlesschain_mcp_core::Tls;
use mio::net::TcpStream;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection};

use super::socket::Socket;

pub(super) struct Acceptor(Arc<ServerConfig>);

impl Acceptor {
    pub fn new(tls: &Tls) -> io::Result<Self> {
        let invalid = |key: &str, cause: &dyn std::fmt::Display| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("option {key} is not usable: {cause}"),
            )
        };
        let chain: Result<_, _> = CertificateDer::pem_slice_iter(tls.cert.as_bytes()).collect();
        let chain = chain.map_err(|cause| invalid("tls.cert", &cause))?;
        // The parser's own message could quote the key.
        let key = PrivateKeyDer::from_pem_slice(tls.key.as_bytes())
            .map_err(|_| invalid("tls.key", &"it holds no unencrypted private key"))?;
        let mut config = ServerConfig::builder_with_provider(crate::crypto::provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| invalid("tls", &cause))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config)))
    }

    pub fn accept(&self, tcp: TcpStream) -> io::Result<Box<dyn Socket>> {
        let session = ServerConnection::new(self.0.clone()).map_err(io::Error::other)?;
        Ok(Box::new(TlsSocket { tcp, session }))
    }
}

struct TlsSocket {
    tcp: TcpStream,
    session: ServerConnection,
}

impl Read for TlsSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.session.reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // HTTP frames its own messages, so a missing `close_notify` hides no truncation.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(0),
                result => return result,
            }
            self.session.read_tls(&mut self.tcp)?;
            if let Err(cause) = self.session.process_new_packets() {
                // The alert tells the client why.
                let _ = self.flush();
                return Err(io::Error::other(cause));
            }
        }
    }
}

impl Write for TlsSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        self.session.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.session.wants_write() {
            self.session.write_tls(&mut self.tcp)?;
        }
        Ok(())
    }
}

impl Socket for TlsSocket {
    fn has_unsent(&self) -> bool {
        self.session.wants_write()
    }

    fn is_drained_by_short_read(&self) -> bool {
        false
    }

    fn close_output(&mut self) {
        self.session.send_close_notify();
        let _ = self.flush();
        self.tcp.close_output();
    }
}
