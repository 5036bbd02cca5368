//! Finds Mesa's source: the tested release, or what the user names.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::workshop::Workshop;
use crate::driver::{Home, digest_of, failed_to};
use crate::error::{Error, Result};

/// A file that is taken from the first address that gives these very bytes.
pub struct Download<'a> {
    name: &'a str,
    sha256: &'a str,
    addresses: &'a [&'a str],
}

/// Debian's pool drops a version when the next comes. Its snapshots and upstream keep the same file.
const MESA: Download<'static> = Download {
    name: "mesa_26.1.6.orig.tar.xz",
    sha256: "5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606",
    addresses: &[
        "http://deb.debian.org/debian/pool/main/m/mesa/mesa_26.1.6.orig.tar.xz",
        "https://archive.mesa3d.org/mesa-26.1.6.tar.xz",
        "https://snapshot.debian.org/file/4dc71c26699971f9e64b1de24f8610ea4d64934a",
    ],
};

pub const WAYLAND_PROTOCOLS: Download<'static> = Download {
    name: "wayland-protocols_1.44.orig.tar.xz",
    sha256: "3df1107ecf8bfd6ee878aeca5d3b7afd81248a48031e14caf6ae01f14eebb50e",
    addresses: &[
        "http://deb.debian.org/debian/pool/main/w/wayland-protocols/wayland-protocols_1.44.orig.tar.xz",
        "https://snapshot.debian.org/file/da68d01e97636147198fcbc6f4762dc09323c6cf",
    ],
};

/// The source to build.
pub struct Wanted {
    pub given: Option<PathBuf>,
    /// Changes whenever the source does.
    pub digest: String,
}

impl Wanted {
    /// With nothing given, this is the source that the installed driver was given, or else the tested release.
    pub fn new(given: Option<&Path>, home: &Home) -> Result<Self> {
        let Some(given) = given else {
            let earlier =
                home.installed().and_then(|driver| Some((driver.source.given?, driver.source.digest)));
            return Ok(match earlier {
                Some((given, digest)) => Self { given: Some(given.into()), digest },
                None => Self { given: None, digest: MESA.sha256.to_owned() },
            });
        };
        let path = given.canonicalize().map_err(failed_to("read", given))?;
        if path.is_dir() && !path.join("src/imagination").is_dir() {
            return Err(not_mesa(given));
        }
        if home
            .driver
            .canonicalize()
            .is_ok_and(|own| own.starts_with(&path) || path.starts_with(own.join("mesa")))
        {
            return Err(Error::new(format!("{} overlaps the folder that setup builds in", given.display())));
        }
        let digest = if path.is_dir() { folder_digest(&path) } else { file_digest(&path) };
        Ok(Self { digest: digest.map_err(failed_to("read", given))?, given: Some(path) })
    }

    /// Puts a copy of the source into an empty folder.
    pub fn unpack(&self, workshop: &Workshop<'_>, folder: &Path) -> Result<()> {
        let fetch = || {
            let help = format!("get {} elsewhere, and name it with --source", MESA.name);
            MESA.fetch(workshop).map_err(|error| error.help(help))
        };
        let path = self.given.clone().map_or_else(fetch, Ok)?;
        (workshop.say)(&format!("Unpacking {}", path.display()));
        if path.is_dir() {
            copy_folder(&path, folder).map_err(failed_to("copy", &path))?;
        } else {
            untar(workshop, &path, folder)?;
        }
        if folder.join("src/imagination").is_dir() { Ok(()) } else { Err(not_mesa(&path)) }
    }
}

fn not_mesa(path: &Path) -> Error {
    Error::new(format!("{} is not Mesa's source: it has no src/imagination", path.display()))
}

impl Download<'_> {
    pub fn fetch(&self, workshop: &Workshop<'_>) -> Result<PathBuf> {
        let (path, draft) = (workshop.path("downloads").join(self.name), workshop.path("download.part"));
        let is_right = |path: &Path| file_digest(path).is_ok_and(|digest| digest == self.sha256);
        if is_right(&path) {
            return Ok(path);
        }
        let mut message = format!("cannot download {}", self.name);
        for address in self.addresses {
            (workshop.say)(&format!("Downloading {address}"));
            let mut curl = workshop.command("curl");
            curl.args(["--fail", "--location", "--silent", "--show-error", "--connect-timeout", "30"]);
            curl.args(["--speed-time", "60", "--output"]).arg(&draft).arg(address);
            let failure = match workshop.run(&mut curl) {
                Ok(()) if is_right(&draft) => {
                    let moved = fs::create_dir_all(workshop.path("downloads")).and(fs::rename(&draft, &path));
                    return moved.map_err(failed_to("write", &path)).map(|()| path.clone());
                }
                Ok(()) => format!("its SHA-256 is not {}", self.sha256),
                Err(error) => error.message.lines().last().unwrap_or_default().to_owned(),
            };
            fs::remove_file(&draft).ok();
            message += &format!("\n{address}: {failure}");
        }
        Err(Error::new(message))
    }
}

/// Unpacks an archive's one top folder.
pub fn untar(workshop: &Workshop<'_>, archive: &Path, folder: &Path) -> Result<()> {
    let mut tar = workshop.command("tar");
    tar.args(["--extract", "--no-same-owner", "--strip-components=1", "--file"]).arg(archive);
    workshop.run(tar.arg("--directory").arg(folder))
}

fn file_digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// The files of a checkout, without its history and its build folders.
fn files(folder: &Path) -> impl Iterator<Item = io::Result<walkdir::DirEntry>> {
    let is_source = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".git"
            && !(entry.file_type().is_dir() && entry.path().join("meson-info").exists())
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_source);
    entries
        .map(|entry| Ok(entry?))
        .filter(|entry| !entry.as_ref().is_ok_and(|file| file.file_type().is_dir()))
}

fn folder_digest(folder: &Path) -> io::Result<String> {
    let describe = |entry: io::Result<walkdir::DirEntry>| {
        let entry = entry?;
        let facts = entry.metadata()?;
        Ok(format!("{:?} {} {}.{}", entry.path(), facts.len(), facts.mtime(), facts.mtime_nsec()))
    };
    Ok(digest_of(files(folder).map(describe).collect::<io::Result<Vec<_>>>()?))
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for entry in files(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        if entry.path_is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs curl"]
    fn only_a_download_with_the_right_hash_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let workshop = Workshop::open(folder.path(), &|_| ()).unwrap();
        let serve = |name: &str, text: &str| {
            fs::write(folder.path().join(name), text).unwrap();
            format!("file://{}/{name}", folder.path().display())
        };
        let (wrong, right) = (serve("wrong", "abd"), serve("right", "abc"));
        let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let fetch = |addresses: &[&str]| Download { name: "abc.txt", sha256, addresses }.fetch(&workshop);

        assert!(fetch(&[&wrong]).unwrap_err().message.contains("its SHA-256 is not ba78"));
        assert!(!workshop.path("downloads/abc.txt").exists());
        let path = fetch(&[&format!("{right}.gone"), &wrong, &right]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"abc");

        assert_eq!(fetch(&[]), Ok(path.clone()));
        fs::write(&path, "abd").unwrap();
        assert!(fetch(&[]).is_err());
    }
}
