//! Intel's patch-token programs, bare or in their wrapper.

use alloc::string::ToString;

use gpubin_bytes::Input;
use patchtoken::{Argument, Part, Program, Token, Wrapper};
use zebin::Device;

use super::{Reader, Visit, sections};
use crate::error::Fault;
use crate::found::Leaf;
use crate::{Details, Format, Kernel, Value, Vendor};

/// Data in a token is shown up to this length, and beyond that only counted.
const BYTES_SHOWN: usize = 64;

pub(super) const PROGRAM: Reader = Reader {
    identify: |input| {
        let (wrapper, program) = open(input)?;
        let target = Device::from_core(program.core()).to_string();
        let size = wrapper.map_or(Ok(program.input().len()), |wrapper| wrapper.size())?;
        Ok((Leaf::bare(Some(Vendor::Intel), Format::Patchtoken, Some(target)), size))
    },
    identify_start: |_| None,
    kernels,
    details,
};

fn open(input: Input<'_>) -> Result<(Option<Wrapper<'_>>, Program<'_>), Fault> {
    let wrapper = Wrapper::sniff(input.bytes()).then(|| Wrapper::parse(input)).transpose()?;
    let wrapped = wrapper.map(|wrapper| wrapper.part(Part::PROGRAM)).transpose()?.flatten();
    Ok((wrapper, Program::parse(wrapped.unwrap_or(input))?))
}

fn kernels<'a>(input: Input<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    let (_, program) = open(input)?;
    program.verify()?;
    for native in program.kernels().filter(|kernel| !kernel.holds_functions()) {
        let resources = native.resources()?;
        let kernel = Kernel {
            name: native.name(),
            code: Some(native.code().bytes()),
            code_size: Some(native.code().len()),
            registers: resources.grf_count,
            shared_bytes: Some(resources.slm_bytes.into()),
            scratch_bytes: Some(resources.scratch_bytes.saturating_add(resources.private_bytes)),
            param_bytes: Some(resources.argument_bytes.into()),
            ..Kernel::default()
        };
        visit(kernel, &|| {
            Ok(Details::default()
                .with("simd_width", resources.simd_width)
                .with("barriers", resources.barrier_count)
                .with("required_group_size", resources.required_group_size.map(Value::list))
                .with("private_bytes", resources.private_bytes)
                .with("checksum", Value::hex(native.header().checksum.get()))
                .with("arguments", Value::list(native.arguments()?.iter().map(argument_details)))
                .with("tokens", tokens(native.tokens())?))
        });
    }
    Ok(())
}

fn argument_details(it: &Argument<'_>) -> Details {
    Details::default()
        .with("ordinal", it.index)
        .with("offset", it.offset)
        .with("size", it.size)
        .with("kind", it.kind.map(|kind| kind.name()))
        .with("name", it.name)
        .with("type_name", it.type_name)
        .with("address_space", it.address_qualifier)
        .with("access", it.access_qualifier)
        .with("qualifiers", it.type_qualifiers)
}

fn tokens<'a>(
    tokens: impl Iterator<Item = Result<Token<'a>, patchtoken::Error>>,
) -> Result<Value, patchtoken::Error> {
    Value::try_list(tokens.map(|token| {
        let token = token?;
        let values =
            token.values().fold(Details::default(), |details, (name, value)| match value {
                patchtoken::Value::Number(number) => details.with(name, number),
                patchtoken::Value::Text(text) => details.with(name, text),
                patchtoken::Value::Bytes(bytes) if bytes.len() > BYTES_SHOWN => {
                    details.with("DataLength", bytes.len() as u64)
                }
                patchtoken::Value::Bytes(bytes) => {
                    details.with(name, Value::list(bytes.iter().map(|&byte| Value::hex(byte))))
                }
            });
        Ok(Details::default().with("name", Value::shown(token.kind())).with("value", values))
    }))
}

fn details(input: Input<'_>) -> Result<Details, Fault> {
    let (wrapper, program) = open(input)?;
    let header = program.header();
    let options = wrapper.map(|wrapper| wrapper.part(Part::OPTIONS)).transpose()?.flatten();
    Ok(Details::default()
        .with("version", header.version.get())
        .with("core", header.core.get())
        .with("stepping", header.stepping.get())
        .with("address_bits", u64::from(header.pointer_size.get()) * 8)
        .with("build_options", options.map(Input::bytes))
        .with("tokens", tokens(program.tokens())?)
        .with("sections", wrapper.map(|wrapper| sections(wrapper.elf())).transpose()?))
}
