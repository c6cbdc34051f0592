//! Finds out what an output path leads to, and writes there. A plain file is replaced completely or not at all.
//! Anything else, such as a pipe, is appended to.

use crate::Error;
use same_file::Handle;
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

/// Linux follows this many symbolic links before it reports a loop.
const MAX_LINKS: u32 = 40;

const STDOUT_DESCRIPTOR: &str = "1";
const STDERR_DESCRIPTOR: &str = "2";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// mcproof's own stdout under any name, such as `/dev/stdout` or the file that the shell has redirected it to.
    Stdout,
    Stderr,
    /// A device, a pipe or an open descriptor, none of which can be replaced.
    Stream(PathBuf),
    /// A plain file, which need not exist. Its path contains no symbolic link.
    File(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> Self {
        let path = resolve(path);

        // With `2>&1`, stdout and stderr are the same file, so the descriptor's number is looked at first.
        if is_own_descriptor(&path, STDOUT_DESCRIPTOR) {
            Self::Stdout
        } else if is_own_descriptor(&path, STDERR_DESCRIPTOR) {
            Self::Stderr
        } else if is_open_as(&path, Handle::stdout()) {
            Self::Stdout
        } else if is_open_as(&path, Handle::stderr()) {
            Self::Stderr
        } else if is_descriptor(&path) || path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            Self::Stream(path)
        } else {
            Self::File(path)
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::File(_))
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        match self {
            Self::File(path) => replace(path, text),
            _ => self.append()?.write_all(text.as_bytes()),
        }
    }

    /// Opens an existing destination for appending.
    pub fn append(&self) -> io::Result<File> {
        match self {
            Self::Stdout => duplicate(io::stdout()),
            Self::Stderr => duplicate(io::stderr()),
            Self::Stream(path) | Self::File(path) => File::options().append(true).open(path),
        }
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), Error> {
    Destination::of(path).write(text).map_err(|error| Error::file("write", path, error))
}

/// Whether two paths name one file, which need not exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let (one, other) = (resolve(one), resolve(other));
    // The comparison opens both paths, which would block on a pipe.
    one == other || one.is_file() && other.is_file() && same_file::is_same_file(&one, &other).unwrap_or(false)
}

/// Creates the folder that a file is to be written in.
pub fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Writes a temporary file beside the old one, and then renames it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    create_parent(path)?;

    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(replaced) = path.metadata() {
        file.as_file().set_permissions(replaced.permissions())?;
    }

    file.as_file_mut().write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The absolute path with its links followed. Unlike `canonicalize` it follows a link to a file that does not exist
/// yet, and stops at a descriptor.
pub(super) fn resolve(path: &Path) -> PathBuf {
    follow_links(&std::path::absolute(path).unwrap_or_else(|_| path.into()), &mut 0)
}

fn follow_links(path: &Path, followed: &mut u32) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }

        resolved.push(part);
        if *followed < MAX_LINKS
            && !is_descriptor(&resolved)
            && let Ok(target) = resolved.read_link()
        {
            *followed += 1;
            resolved.pop();
            resolved = follow_links(&resolved.join(target), followed);
        }
    }
    resolved
}

/// Whether the path is a plain file that this handle has open.
fn is_open_as(path: &Path, handle: io::Result<Handle>) -> bool {
    path.is_file() && handle.is_ok_and(|handle| Handle::from_path(path).is_ok_and(|named| named == handle))
}

/// Whether the path names an open descriptor: `/proc/PID/fd/N` on Linux, and `/dev/fd/N` elsewhere.
fn is_descriptor(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder == "/dev/fd" || folder.starts_with("/proc") && folder.ends_with("fd"))
}

fn is_own_descriptor(path: &Path, number: &str) -> bool {
    path == Path::new("/dev/fd").join(number) || *path == *format!("/proc/{}/fd/{number}", std::process::id())
}

#[cfg(unix)]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
