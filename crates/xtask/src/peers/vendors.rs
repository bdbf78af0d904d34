//! The same jobs with the vendors' tools, one file at a time.

use std::path::Path;

use anyhow::Result;

use super::input::Input;
use crate::product::Image;
use crate::timing::{Job, quietly};
use crate::tool::{self, command};

/// What is asked of each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Images,
    Kernels,
    Everything,
    Files,
}

/// `None` if the tools cannot do it: LLVM's stop at the first compressed bundle.
pub(super) fn job<'a>(input: &'a Input<'_>, question: Question) -> Option<Job<'a>> {
    let mut files = Vec::new();
    for image in
        input.images.iter().filter(|image| image.format != "ptx" || image.section.is_some())
    {
        let is_amd = match image.vendor.as_deref()? {
            "amd" if image.compression.is_none() => true,
            "nvidia" => false,
            _ => return None,
        };
        let is_bare = image.section.is_none() && image.offset == Some(0);
        if is_bare && matches!(question, Question::Images | Question::Files) {
            return None;
        }
        let member = image.member.as_ref().filter(|_| input.has_extension("whl"));
        files.push((member.unwrap_or(&image.path), is_amd, is_bare));
    }
    files.dedup();
    Some(Box::new(move |folder| {
        if input.has_extension("whl") {
            quietly(command("unzip", &["-q"]).arg(&input.path).current_dir(folder))?;
        }
        files.iter().try_for_each(|&(file, is_amd, is_bare)| match is_amd {
            true => llvm(
                question,
                &folder.join(file),
                is_bare,
                tempfile::tempdir_in(folder)?.keep().as_path(),
            ),
            false => cuobjdump(question, &folder.join(file), folder),
        })
    }))
}

fn cuobjdump(question: Question, file: &Path, folder: &Path) -> Result<()> {
    let args: &[&str] = match question {
        Question::Images => &["-lelf"],
        Question::Kernels => &["-res-usage"],
        Question::Everything => &["-elf"],
        Question::Files => &["-xelf", "all"],
    };
    // CUDA 13 has dropped the oldest architectures, and says so at once.
    let run = |name| quietly(command(name, args).arg(file).current_dir(folder));
    run("cuobjdump").or_else(|_| run("cuobjdump-12"))
}

fn llvm(question: Question, file: &Path, is_bare: bool, folder: &Path) -> Result<()> {
    if question == Question::Images {
        return quietly(command("llvm-readobj", &["--offloading"]).arg(file));
    }
    let mut objects = vec![file.to_owned()];
    if !is_bare {
        quietly(command("llvm-objdump", &["--offloading"]).arg(tool::link_into(folder, file)?))?;
        objects = tool::files(folder)?;
        objects.retain(|it| it.to_string_lossy().contains("-gfx"));
    }
    match question {
        Question::Kernels => quietly(command("llvm-readelf", &["--notes"]).args(objects)),
        Question::Everything => quietly(command("llvm-readelf", &["--notes", "-hS"]).args(objects)),
        _ => Ok(()),
    }
}

/// Puts one bare image into its container.
pub(super) fn pack(image: &Image) -> Job<'_> {
    Box::new(move |folder| {
        let (path, target) = (image.path.display(), image.target.as_deref().unwrap_or_default());
        let mut command = match target.strip_prefix("sm_") {
            Some(sm) => command(
                "fatbinary",
                &["--create=out", "-64", &format!("--image3=kind=elf,sm={sm},file={path}")],
            ),
            None => command(
                "clang-offload-bundler",
                &[
                    "--type=o",
                    &format!(
                        "--targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--{target}"
                    ),
                    "--input=/dev/null",
                    &format!("--input={path}"),
                    "--output=out",
                ],
            ),
        };
        quietly(command.current_dir(folder))
    })
}
