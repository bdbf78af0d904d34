use gpubin_testkit::intel::WITH_HEX;
use ocloc_dump::{Files, assemble};

pub(crate) fn rebuild(files: &Files<'_>) -> Vec<u8> {
    assemble(files, &WITH_HEX).unwrap().binary
}

pub(crate) fn failure(files: &Files<'_>) -> String {
    assemble(files, &WITH_HEX).map(drop).unwrap_err().to_string()
}

pub(crate) fn edited<'a>(
    files: &Files<'a>,
    name: &str,
    edit: impl FnOnce(&[u8]) -> Vec<u8>,
) -> Files<'a> {
    let mut files = files.clone();
    files.insert(name.into(), edit(&files[name]).into());
    files
}

/// `files` with the first `old` in one of them replaced.
pub(crate) fn replaced<'a>(files: &Files<'a>, name: &str, old: &str, new: &str) -> Files<'a> {
    edited(files, name, |text| {
        let text = str::from_utf8(text).unwrap();
        assert!(text.contains(old), "{name} has no {old}");
        text.replacen(old, new, 1).into()
    })
}
