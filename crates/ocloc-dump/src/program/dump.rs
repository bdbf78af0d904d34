use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use patchtoken::write::{WrapperBuilder, usual_padding};
use patchtoken::{Input, Kernel, MAGIC, Part, Program, Wrapper};

use super::{
    DYNAMIC_HEAP, GENERAL_HEAP, PARTS, SURFACE_HEAP, code_files, heap_file, padded_name, print,
    stems,
};
use crate::code::{self, CodeSink, DumpedCode, Translator};
use crate::manifest::{Key, Manifest};
use crate::names::{TOKENS, printable};
use crate::{Device, Dump, Error, ErrorKind, Options, frame, parallel};

pub(crate) fn dump<'a>(
    image: Input<'a>,
    options: &Options<'_>,
    dump: &mut Dump<'a>,
) -> Result<(), Error> {
    let mut sink = CodeSink::default();
    let input = if image.bytes().starts_with(&MAGIC) {
        sink.manifest.whole.insert(Key::Bare, Vec::new());
        image
    } else if Wrapper::sniff(image.bytes()) {
        unwrap(Wrapper::parse(image)?, &mut sink.manifest, dump)?
    } else {
        return Err(ErrorKind::NotABinary.into());
    };
    let program = Program::parse(input)?;
    let tail = input.skip(program.input().len());
    if !tail.is_empty() {
        sink.manifest.whole.insert(Key::Tail, tail.bytes().into());
    }

    let device = Some(Device::from_core(program.core()));
    let translator = Translator::new(device, options, &mut dump.warnings);
    let kernels = program.kernels().enumerate().collect();
    let code_size =
        options.isa.map_or(0, |_| program.kernels().map(|it| it.code().bytes().len()).sum());
    let kernels = parallel::map(kernels, code_size, |(index, kernel)| {
        DumpedKernel::new(index, kernel, &translator, options)
    })?;

    let mut text = print::program(&program, options.name_tokens)?;
    text.reserve(kernels.iter().map(|kernel| kernel.text.len()).sum());
    let mut stems = stems();
    for DumpedKernel { kernel, text: lines, code, warning } in kernels {
        let stem = stems.next(kernel.name());
        text.extend_from_slice(&lines);
        dump.warnings.extend(warning);
        dump.add(heap_file(&stem, DYNAMIC_HEAP), kernel.dynamic_heap().bytes());
        dump.add(heap_file(&stem, SURFACE_HEAP), kernel.surface_heap().bytes());
        match kernel.general_heap().bytes() {
            [] => dump.obsolete.push(heap_file(&stem, GENERAL_HEAP)),
            heap => dump.add(heap_file(&stem, GENERAL_HEAP), heap),
        }
        let files = code_files(&stem);
        sink.add(stem, files, code, dump);
    }
    sink.finish(TOKENS, text, dump);
    Ok(())
}

/// Dumps the parts of a wrapper, and returns the program's bytes.
fn unwrap<'a>(
    wrapper: Wrapper<'a>,
    manifest: &mut Manifest,
    dump: &mut Dump<'a>,
) -> Result<Input<'a>, Error> {
    let program = wrapper.part(Part::PROGRAM)?;
    let program = program.ok_or(ErrorKind::Undumpable("it holds no machine code"))?;
    frame::check_sections_are_apart(wrapper.elf())?;
    let mut plain = WrapperBuilder::default();
    plain.set(Part::PROGRAM, program.bytes());
    for (part, file) in PARTS {
        if let Some(data) = wrapper.part(part)? {
            plain.set(part, data.bytes());
            dump.add(file, data.bytes());
        }
    }
    if plain.to_bytes()? != wrapper.elf().input().bytes() {
        let parts = PARTS.iter().map(|it| it.0).chain([Part::PROGRAM]);
        frame::write(
            wrapper.elf(),
            parts.filter_map(|part| wrapper.section(part)),
            manifest,
            dump,
        )?;
    }
    Ok(program)
}

struct DumpedKernel<'a> {
    kernel: Kernel<'a>,
    text: Vec<u8>,
    code: DumpedCode<'a>,
    warning: Option<String>,
}

impl<'a> DumpedKernel<'a> {
    fn new(
        index: usize,
        kernel: Kernel<'a>,
        translator: &Translator<'_>,
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        let name = printable(kernel.name());
        let text = print::kernel(index, &name, &kernel, options.name_tokens)?;
        let warning =
            kernel.verify().err().map(|error| format!("{name}: {error}; a rebuild mends it"));

        let heap = kernel.kernel_heap().bytes();
        let (instructions, padding) = heap.split_at(kernel.code().bytes().len());
        let file = if options.ignore_isa_padding { instructions } else { heap };
        let mut code = translator.dump(instructions, file);
        if padding != usual_padding(instructions.len()) {
            code.entries.insert(Key::Padding, padding.into());
        }
        if instructions.len() - code::instructions(instructions).len() >= usual_padding(0).len() {
            code.entries.insert(Key::Zeros, Vec::new());
        }
        if padded_name(name.as_bytes(), kernel.padded_name().len()) != kernel.padded_name() {
            code.entries.insert(Key::Name, kernel.padded_name().into());
        }
        Ok(Self { kernel, text, code, warning })
    }
}
