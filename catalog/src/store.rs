//! Files under the registry's folder: versioned, private, and replaced whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::{Error, ErrorKind, Registry, Result};

/// The `format` of every stored document. Each later release must read each earlier format:
/// `tests/stored/` keeps a sample of them.
const FORMAT: u64 = 1;

#[derive(Serialize)]
struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

pub fn encode(content: impl Serialize) -> impl Serialize {
    Versioned { format: FORMAT, content }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    // A file that was repaired in a Windows editor may have gained a byte order mark.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The parser's own message quotes the value, which may be a secret.
    let damaged = |cause: serde_json::Error| {
        let (path, line, column) = (path.display(), cause.line(), cause.column());
        Error::failed(format!(
            "{path} is damaged at line {line}, column {column}. Repair or delete it"
        ))
    };
    let Header { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format > FORMAT {
        return Err(Error::unsupported(format!(
            "{} has format {format}, and this release reads up to {FORMAT}. Upgrade mcp-sdk",
            path.display()
        )));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if_present(fs::read(path)).cannot("read", path)?.map(|bytes| decode(&bytes, path)).transpose()
}

pub fn save(path: &Path, content: impl Serialize) -> Result<()> {
    let json = serde_json::to_vec_pretty(&encode(content)).cannot("write", path)?;
    replace(path, &json, None).cannot("write", path)
}

/// Readers see the old file or the new one. It is owner-only, unless it is to be `like` another.
pub fn replace(path: &Path, bytes: &[u8], like: Option<&fs::Metadata>) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    if let Some(like) = like {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(file.as_file(), Some(like.uid()), Some(like.gid()))?;
        }
        file.as_file().set_permissions(like.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).cannot("create", path)
}

pub fn open_private(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path).cannot("open", path)
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Absolute, with links resolved as far as the path exists.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).cannot("resolve", path)?;
    let real = path.ancestors().find_map(|ancestor| {
        let mut real = dunce::canonicalize(ancestor).ok()?;
        real.extend(path.strip_prefix(ancestor).ok()?);
        Some(real)
    });
    Ok(real.unwrap_or(path))
}

/// The right to change one server. The system releases it when its process dies.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do while a child that another thread has forked holds a copy.
        let _ = self.0.unlock();
    }
}

/// Where one server's files are.
pub struct Paths {
    pub folder: PathBuf,
    pub record: PathBuf,
    pub pending: PathBuf,
    pub packages: PathBuf,
    pub data: PathBuf,
    lock: PathBuf,
}

impl Registry {
    pub(crate) fn paths(&self, id: &str) -> Result<Paths> {
        if !crate::entry::is_id(id) {
            return Err(Error::new(ErrorKind::NotFound, format!("{id:?} is not a server's id")));
        }
        let name = id.replace('/', "+");
        let folder = self.home.join("servers").join(&name);
        Ok(Paths {
            record: folder.join("installed.json"),
            pending: folder.join("pending.json"),
            packages: folder.join("packages"),
            lock: folder.join("lock"),
            data: self.home.join("data").join(name),
            folder,
        })
    }
}

impl Paths {
    pub fn lock(&self, id: &str) -> Result<Lock> {
        create_private_folder(&self.folder)?;
        let file = open_private(&self.lock)?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => Err(Error::new(
                ErrorKind::Busy,
                format!("Another command is changing {id}. Try again when it has finished"),
            )),
            Err(TryLockError::Error(cause)) => Err(cause).cannot("lock", &self.lock),
        }
    }

    /// Keeps [`sweep`](Self::sweep) away from a package while its server runs.
    pub fn hold(&self, package: &str) -> Result<File> {
        let path = self.packages.join(package).join(IN_USE);
        let file = open_private(&path)?;
        file.lock_shared().cannot("lock", &path)?;
        Ok(file)
    }

    /// Deletes replaced and half-installed packages. What is in use waits for the next sweep.
    pub fn sweep(&self, _: &Lock, keep: Option<&str>) {
        for package in fs::read_dir(&self.packages).into_iter().flatten().flatten() {
            let is_in_use =
                File::open(package.path().join(IN_USE)).is_ok_and(|file| file.try_lock().is_err());
            if !is_in_use && package.file_name().to_str() != keep {
                let _ = fs::remove_dir_all(package.path());
            }
        }
    }
}

const IN_USE: &str = ".in-use";
