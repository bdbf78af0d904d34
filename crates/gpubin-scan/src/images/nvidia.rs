//! Cubins and PTX.

use alloc::format;
use alloc::string::ToString;

use cubin::{Attribute, Cubin, IndirectBranch, Parameter, Sm, Symbol, Word};
use elf_sections::SymbolTable;
use gpubin_bytes::Input;

use super::{Reader, Visit, sections};
use crate::error::Fault;
use crate::found::Leaf;
use crate::occupancy::{Demand, nvidia};
use crate::quota::ShownNames;
use crate::{Details, Format, Kernel, Value, Vendor};

pub(super) const CUBIN: Reader = Reader {
    identify: |input| {
        let cubin = Cubin::parse(input)?;
        Ok((leaf(cubin.sm()?), cubin.size()?))
    },
    identify_start: |start| Cubin::sm_from_start(start).map(leaf),
    kernels,
    details,
};

fn leaf(sm: Sm) -> Leaf {
    Leaf::bare(Some(Vendor::Nvidia), Format::Cubin, Some(sm.to_string()))
}

fn kernels<'a>(input: Input<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    let cubin = Cubin::parse(input)?;
    let symbols = core::cell::LazyCell::new(|| Symbols::of(&cubin));
    let module = nvidia::Module::of(&cubin);
    for native in &cubin.kernels()? {
        let code = native.code();
        let kernel = Kernel {
            name: native.name(),
            code: Some(code.bytes()),
            code_size: Some(code.len()),
            registers: native.registers(),
            shared_bytes: Some(native.shared_bytes()),
            scratch_bytes: native.stack_bytes().map(u64::from),
            spill_instructions: native.spill_instructions(),
            param_bytes: Some(native.parameter_bytes().into()),
            frame_bytes: native.frame_bytes().map(u64::from),
            demand: module.and_then(|module| module.demand(native)).map(Demand::Nvidia),
            ..Kernel::default()
        };
        visit(kernel.with_block_size(None), &|| {
            kernel_details(native, symbols.as_ref().map_err(Fault::clone)?)
        });
    }
    Ok(())
}

/// A cubin's symbols, whose names any number of attributes may ask for.
struct Symbols<'a> {
    table: SymbolTable<'a>,
    names: ShownNames,
}

impl<'a> Symbols<'a> {
    fn of(cubin: &Cubin<'a>) -> Result<Self, Fault> {
        Ok(Self { table: cubin.symbols()?, names: ShownNames::of(cubin.elf().input()) })
    }

    /// A symbol's name or, if it has none, its index.
    fn name(&self, index: u32) -> Result<Value, Fault> {
        match self.table.get(index).and_then(|symbol| symbol.name()) {
            Ok(name) if !name.is_empty() => Ok(self.names.text(name)?),
            _ => Ok(index.into()),
        }
    }

    fn details(&self, symbol: Symbol<'_>) -> Result<Details, Fault> {
        Ok(Details::default()
            .with("name", self.names.text(symbol.name()?)?)
            .with("size", symbol.size())
            .with("linkage", Value::shown(symbol.binding()))
            .with("undefined", symbol.is_undefined().then_some(true)))
    }
}

fn kernel_details(it: &cubin::Kernel<'_>, symbols: &Symbols<'_>) -> Result<Details, Fault> {
    let is_parameter = |it: &Attribute<'_>| matches!(it.value(), cubin::Value::Parameter(_));
    let others = it.attributes().filter(|it| !it.as_ref().is_ok_and(is_parameter));
    Ok(Details::default()
        .with("linkage", Value::shown(it.function().linkage()))
        .with("barriers", it.barriers())
        .with("frame_bytes", it.frame_bytes())
        .with("local_bytes", it.local_bytes())
        .with("constant_bank_bytes", it.constant_bank().map(Input::len))
        .with("parameter_base", Value::hex(it.parameter_base()))
        .with("arguments", Value::list(it.parameters().into_iter().map(parameter_details)))
        .with("attributes", attributes(others, symbols)?))
}

fn details(input: Input<'_>) -> Result<Details, Fault> {
    let cubin = Cubin::parse(input)?;
    let symbols = Symbols::of(&cubin)?;
    let tools = cubin.tools().map(|tool| {
        tool.map(|it| {
            let details = Details::default().with("name", it.name).with("version", it.version);
            details.with("arguments", it.arguments.trim_ascii())
        })
    });
    let compatibility = cubin.compatibility().map(|record| {
        let (code, data) = record?;
        let untyped = Attribute { code: cubin::AttributeCode::PAD, data };
        let details = Details::default().with("name", Value::shown(code));
        Ok::<_, Fault>(details.with("value", attribute_value(untyped.value(), &symbols)?))
    });
    let functions = cubin.functions()?.filter(|it| !it.as_ref().is_ok_and(|it| it.is_kernel()));
    let functions = functions.map(|function| symbols.details(function?.symbol()));
    let globals = cubin.global_symbols()?.map(|symbol| symbols.details(symbol));
    Ok(Details::default()
        .with("abi", cubin.abi())
        .with("type", Value::shown(cubin.elf().header().kind))
        .with("flags", Value::hex(cubin.elf().header().flags))
        .with("address_bits", cubin.address_bits())
        .with(
            "virtual_target",
            cubin.virtual_sm()?.map(|it| Value::shown(Sm::new(it).with_prefix("compute"))),
        )
        .with("toolkit", cubin.toolkit()?.map(|it| Value::Text(format!("{}.{}", it / 10, it % 10))))
        .with("tools", Value::try_list(tools)?)
        .with("compatibility", Value::try_list(compatibility)?)
        .with("global_symbols", Value::try_list(globals)?)
        .with("device_functions", Value::try_list(functions)?)
        .with("attributes", attributes(cubin.attributes(), &symbols)?)
        .with("sections", sections(cubin.elf())?))
}

pub(super) fn ptx_details(input: Input<'_>) -> Details {
    let version = cubin::ptx::Header::parse(input.bytes()).map(|header| header.version);
    Details::default()
        .with("ptx_version", version.map(|(major, minor)| Value::Text(format!("{major}.{minor}"))))
}

fn parameter_details(it: Parameter) -> Details {
    let alignment = 1_u64.checked_shl(it.pointee_alignment_log2.into()).filter(|&it| it > 1);
    Details::default()
        .with("ordinal", it.ordinal)
        .with("offset", it.offset)
        .with("size", it.size)
        .with("pointee_align", alignment)
        .with("space", Some(it.space).filter(|&space| space != 0))
}

fn attributes<'a>(
    attributes: impl Iterator<Item = Result<Attribute<'a>, cubin::Error>>,
    symbols: &Symbols<'_>,
) -> Result<Value, Fault> {
    Value::try_list(attributes.map(|attribute| {
        let attribute = attribute?;
        let details = Details::default().with("name", Value::shown(attribute.code));
        Ok(details.with("value", attribute_value(attribute.value(), symbols)?))
    }))
}

fn attribute_value(value: cubin::Value<'_>, symbols: &Symbols<'_>) -> Result<Value, Fault> {
    use cubin::Value as Typed;
    let hex = |words: &[Word]| Value::list(words.iter().map(|word| Value::hex(word.get())));
    let map = Details::default();
    Ok(match value {
        Typed::Number(number) => number.into(),
        Typed::Dimensions(extents) => Value::list(extents),
        Typed::OfSymbol { symbol, value } => {
            map.with("value", value).with("symbol", symbols.name(symbol)?).into()
        }
        Typed::Symbols(indices) => {
            Value::try_list(indices.iter().map(|index| symbols.name(index.get())))?
        }
        Typed::ParameterBank { base, size, .. } => {
            map.with("base", Value::hex(base)).with("size", size).into()
        }
        Typed::Parameter(parameter) => parameter_details(parameter).into(),
        Typed::CodeOffsets(words) | Typed::Words(words) => hex(words),
        Typed::CodeRecords { words, width } => Value::list(words.chunks(width).map(hex)),
        Typed::Annotations(pairs) => Value::list(pairs.iter().map(|pair| hex(pair))),
        Typed::IndirectBranches(words) => Value::list(IndirectBranch::all(words).map(|branch| {
            map.clone()
                .with("offset", Value::hex(branch.offset))
                .with("targets", hex(branch.targets))
        })),
        Typed::Bytes(bytes) => Value::list(bytes.iter().map(|&byte| Value::hex(byte))),
        _ => true.into(),
    })
}
