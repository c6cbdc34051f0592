//! Lets one process at a time read, change and write back a file.

use super::output::{create_parent, resolve};
use crate::Error;
use same_file::Handle;
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

/// A lock that is held until it is dropped. Each write replaces the file, so the lock is on a second file beside it.
pub struct Lock {
    path: PathBuf,
    _held: Handle,
}

impl Lock {
    /// Waits until nobody else holds the lock.
    pub fn on(file: &Path) -> Result<Self, Error> {
        let path = resolve(file).with_added_extension("mcproof-lock");
        Self::take(path).map_err(|error| Error::file("lock", file, error))
    }

    fn take(path: PathBuf) -> io::Result<Self> {
        create_parent(&path)?;

        loop {
            let file = File::options().create(true).truncate(false).write(true).open(&path)?;
            file.lock()?;

            // The previous holder removes the file, and a lock on a removed file keeps nobody out.
            let held = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|named| named == held) {
                return Ok(Self { path, _held: held });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_is_lost_and_no_lock_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("count");
        fs::write(&path, "").unwrap();
        let add_one = || {
            let _lock = Lock::on(&path).unwrap();
            crate::files::write(&path, &(fs::read_to_string(&path).unwrap() + "x")).unwrap();
        };

        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..25).for_each(|_| add_one()));
            }
        });

        assert_eq!(fs::read_to_string(&path).unwrap().len(), 200);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
