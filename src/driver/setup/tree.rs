//! Keeps a patched copy of Mesa's source.
//!
//! `originals` holds each file that a patch has ever changed, as Mesa has it. Patches are applied to copies of
//! those, and a file of the tree is written only if it comes out different. That keeps the build incremental when
//! a patch is changed, added or dropped.

use std::path::Path;
use std::{fs, io};

use super::packages::Tools;
use super::source::Wanted;
use super::workshop::Workshop;
use crate::driver::home::{Source, read_json, write_json};
use crate::driver::patches::{self, File};
use crate::driver::{failed_to, replace_file};
use crate::error::{Error, Result};

/// Written once the tree is whole.
const STAMP: &str = "mesa/rogueopt-source.json";

pub fn prepare(workshop: &Workshop<'_>, wanted: &Wanted, tools: &Tools) -> Result<Source> {
    let extra = tools.has_old_spirv_tools.then_some(patches::OLD_SPIRV_TOOLS);
    let patches: Vec<&File> = patches::PATCHES.iter().chain(extra).collect();
    let source = match read_json::<Source>(&workshop.path(STAMP)) {
        Some(source) if source.digest == wanted.digest => source,
        _ => replace_tree(workshop, wanted, &patches)?,
    };
    (workshop.say)(&format!("Patching Mesa {}", source.mesa));
    let tree = workshop.path("mesa");
    patch(workshop, &tree, &workshop.path("originals"), &patches, &source.mesa)?;
    for file in patches::SOURCES {
        let path = tree.join(patches::FOLDER).join(file.name);
        update(&path, file.text.as_bytes()).map_err(failed_to("write", &path))?;
    }
    Ok(source)
}

/// The previous tree and its build are given up only for a source that the patches fit.
fn replace_tree(workshop: &Workshop<'_>, wanted: &Wanted, patches: &[&File]) -> Result<Source> {
    let (draft, originals) = (workshop.empty_folder("mesa.part")?, workshop.empty_folder("originals.part")?);
    let unpacked = wanted.unpack(workshop, &draft).and_then(|()| {
        let version = fs::read_to_string(draft.join("VERSION"));
        let version = version.map_or("of no known version".to_owned(), |text| text.trim().to_owned());
        patch(workshop, &draft, &originals, patches, &version).map(|()| version)
    });
    let mesa = unpacked.inspect_err(|_| drop(workshop.remove("mesa.part")))?;

    fs::remove_file(workshop.path(STAMP)).ok();
    ["build", "mesa", "originals"].into_iter().try_for_each(|old| workshop.remove(old))?;
    for (from, to) in [(&originals, "originals"), (&draft, "mesa")] {
        fs::rename(from, workshop.path(to)).map_err(failed_to("move", from))?;
    }
    let given = wanted.given.as_ref().map(|path| path.display().to_string());
    let source = Source { mesa, given, digest: wanted.digest.clone() };
    write_json(&workshop.path(STAMP), &source)?;
    Ok(source)
}

fn patch(
    workshop: &Workshop<'_>,
    tree: &Path,
    originals: &Path,
    patches: &[&File],
    version: &str,
) -> Result<()> {
    let misfit = |detail: String| {
        Error::new(format!("rogueopt's patch does not fit Mesa {version}: {detail}"))
            .help("it is made for unpatched sources of Mesa 26.1 and 26.2")
    };
    for target in patches.iter().flat_map(|patch| patch.targets()) {
        let original = originals.join(target);
        if !original.exists() {
            let text = fs::read(tree.join(target)).map_err(|_| misfit(format!("there is no {target}")))?;
            update(&original, &text).map_err(failed_to("write", &original))?;
        }
    }
    let staging = workshop.empty_folder("staging")?;
    update_from(originals, &staging).map_err(failed_to("copy", originals))?;
    for patch in patches {
        let path = workshop.path("current.patch");
        fs::write(&path, patch.text).map_err(failed_to("write", &path))?;
        let mut command = workshop.command("patch");
        command.args([
            "-p1",
            "--fuzz=0",
            "--forward",
            "--batch",
            "--no-backup-if-mismatch",
            "--reject-file=-",
        ]);
        let (mut file, mut refused) = (String::new(), Vec::new());
        let outcome =
            workshop.watch(command.arg("--directory").arg(&staging).arg("--input").arg(&path), |line| {
                if let Some(name) = line.strip_prefix("patching file ") {
                    name.clone_into(&mut file);
                } else if line.contains(" out of ") {
                    refused.push(file.clone());
                }
            });
        let differs = || misfit(format!("it expects other text in {}", refused.join(", ")));
        outcome.map_err(|error| if refused.is_empty() { error } else { differs() })?;
    }
    update_from(&staging, tree).map_err(failed_to("patch", tree))?;
    workshop.remove("staging")
}

/// Writes a file unless it has these bytes already.
fn update(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { replace_file(path, bytes) }
}

fn update_from(from: &Path, to: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(from)) {
            update(&to.join(name), &fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs patch"]
    fn a_new_set_of_patches_touches_only_the_files_that_change() {
        use std::os::unix::fs::MetadataExt;
        let folder = tempfile::tempdir().unwrap();
        let workshop = Workshop::open(folder.path(), &|_| ()).unwrap();
        let (tree, originals) = (workshop.path("mesa"), workshop.path("originals"));
        ["a", "b"].iter().for_each(|name| update(&tree.join(name), b"old\n").unwrap());
        let file = |text| File { name: "test.patch", text };
        let first = file("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n");
        let second = file("--- a/b\n+++ b/b\n@@ -1 +1 @@\n-old\n+newer\n");
        let misfit = file("--- a/b\n+++ b/b\n@@ -1 +1 @@\n-other\n+new\n");
        let apply = |patches: &[&File]| patch(&workshop, &tree, &originals, patches, "1.0");
        let texts = || ["a", "b"].map(|name| fs::read_to_string(tree.join(name)).unwrap());
        let inode = || fs::metadata(tree.join("a")).unwrap().ino();

        apply(&[&first]).unwrap();
        let before = inode();
        apply(&[&first, &second]).unwrap();
        assert_eq!((texts(), inode()), (["new\n".into(), "newer\n".into()], before));

        let error = apply(&[&misfit]).unwrap_err();
        assert_eq!(error.message, "rogueopt's patch does not fit Mesa 1.0: it expects other text in b");
        assert_eq!(texts(), ["new\n", "newer\n"]);

        apply(&[&second]).unwrap();
        assert_eq!(texts(), ["old\n", "newer\n"]);
    }
}
