//! Makes paths relative to the root of a repository, which is where a code host such as GitHub looks for them.

use crate::text::slashed;
use std::path::{Component, Path, PathBuf};

/// The root of a repository, and the folder in which mcproof runs. The default leaves every path as it is.
#[derive(Clone, Debug, Default)]
pub struct Checkout {
    root: PathBuf,
    here: PathBuf,
}

impl Checkout {
    /// Both paths have to be absolute.
    pub fn new(root: PathBuf, here: PathBuf) -> Self {
        Self { root, here }
    }

    /// A file's path from the root of the repository. The path of a file outside the repository is left as it is.
    pub(crate) fn name(&self, file: &str) -> String {
        if self.root.as_os_str().is_empty() {
            return file.into();
        }

        let mut absolute = self.here.clone();
        for part in Path::new(file).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    absolute.pop();
                }
                _ => absolute.push(part),
            }
        }
        absolute.strip_prefix(&self.root).map_or(file.into(), |inside| slashed(&inside.to_string_lossy()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_from_the_root() {
        let checkout = Checkout::new("/repo".into(), "/repo/servers/notes".into());
        for (file, name) in [
            ("./tests/a.yaml", "servers/notes/tests/a.yaml"),
            ("../known.toml", "servers/known.toml"),
            ("/repo/a.yaml", "a.yaml"),
            ("/elsewhere/a.yaml", "/elsewhere/a.yaml"),
        ] {
            assert_eq!(checkout.name(file), name);
        }
    }
}
