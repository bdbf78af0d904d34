//! The page of `gpubin size --html`: one file with its style, its script and its data.

use std::io;
use std::path::Path;

use gpubin::{Measure, Part, Sizes};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::output::atomic;

const PAGE: &str = include_str!("page.html");
const SCRIPT: &str =
    concat!(include_str!("treemap.js"), include_str!("table.js"), include_str!("page.js"));

pub(super) fn write(path: &Path, title: &str, sizes: &Sizes) -> io::Result<()> {
    let mut data = Vec::new();
    write_data(title, sizes, &mut data)?;
    // In JSON a `<` can only be in a string, where this keeps it from ending the element.
    let data = String::from_utf8_lossy(&data).replace('<', "\\u003c");
    let page = PAGE.replacen("/*script*/", SCRIPT, 1).replacen("/*data*/", &data, 1);
    atomic::write_output(path, page.as_bytes())
}

/// The kernels are in columns of numbers, which a browser reads many times faster than objects.
fn write_data(title: &str, sizes: &Sizes, out: &mut Vec<u8>) -> serde_json::Result<()> {
    let demangled = |name: &std::sync::Arc<[u8]>| {
        gpubin::demangle(name).unwrap_or_else(|| String::from_utf8_lossy(name).into_owned())
    };
    let names: Vec<String> = sizes.names.par_iter().map(demangled).collect();
    let files: Vec<String> = (0..sizes.files.len()).map(|file| sizes.file_name(file)).collect();
    let piece = |piece: &gpubin::Piece| {
        let template = if let Part::Template(name) = &piece.part { Some(&**name) } else { None };
        let (target, section) = (piece.target.as_deref(), piece.part.section());
        json!([piece.file, target, section, template, piece.bytes.stored])
    };
    let pieces: Vec<Value> = sizes.pieces.iter().map(piece).collect();
    let column = |value: &dyn Fn(&gpubin::SizedKernel) -> Option<u64>| {
        sizes.kernels.iter().map(value).collect::<Vec<_>>()
    };
    let measures = [
        Measure::CodeSize,
        Measure::Registers,
        Measure::Shared,
        Measure::Scratch,
        Measure::Spills,
        Measure::Occupancy,
    ];
    let kernels = (
        column(&|it| Some(it.piece as u64)),
        column(&|it| Some(it.name as u64)),
        column(&|it| Some(it.stored)),
        measures.map(|measure| column(&|it| measure.of(&it.resources))),
    );
    serde_json::to_writer(out, &(title, files, pieces, names, kernels))
}
