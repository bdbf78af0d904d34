//! BRIG modules.

use brig::{Item, Module, Program, Routine, Segment, Symbol};
use gpubin_bytes::Input;

use super::{Reader, Visit};
use crate::error::Fault;
use crate::found::Leaf;
use crate::{Details, Format, Kernel, Value, Vendor};

pub(super) const MODULE: Reader = Reader {
    identify: |input| Ok((leaf(), Module::parse(input)?.input().unwrap_or(input).len())),
    identify_start: |_| Some(leaf()),
    kernels,
    details,
};

fn leaf() -> Leaf {
    Leaf::bare(Some(Vendor::Hsa), Format::Brig, None)
}

fn kernels<'a>(input: Input<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    let program = Program::load(Module::open(input)?)?;
    for routine in program.kernels() {
        let (executable, size) = (routine.executable(), |it| routine.storage().size(it));
        let kernel = Kernel {
            name: executable.name(),
            code: Some(executable.code().bytes()),
            code_size: Some(executable.code().len()),
            registers: Some(routine.registers()?.slots()),
            shared_bytes: Some(size(Segment::GROUP)),
            scratch_bytes: Some(size(Segment::PRIVATE).saturating_add(size(Segment::SPILL))),
            // In 32-bit slots, as the registers are.
            spills: size(Segment::SPILL).div_ceil(4).try_into().ok(),
            param_bytes: Some(size(Segment::KERNARG)),
            ..Kernel::default()
        };
        visit(kernel, &|| routine_details(routine));
    }
    Ok(())
}

fn routine_details(routine: &Routine<'_>) -> Result<Details, Fault> {
    let registers = routine.registers()?;
    let variables = routine.storage().symbols().iter().filter(|it| it.segment != Segment::KERNARG);
    Ok(Details::default()
        .with("instructions", routine.instructions().len() as u64)
        .with("labels", routine.labels().len() as u64)
        .with("c_registers", registers.control)
        .with("s_registers", registers.single)
        .with("d_registers", registers.double)
        .with("q_registers", registers.quad)
        .with("private_bytes", routine.storage().size(Segment::PRIVATE))
        .with("spill_bytes", routine.storage().size(Segment::SPILL))
        .with("arguments", Value::list(routine.inputs().iter().map(symbol_details)))
        .with("variables", Value::list(variables.map(symbol_details))))
}

fn symbol_details(symbol: &Symbol<'_>) -> Details {
    Details::default()
        .with("offset", symbol.offset)
        .with("size", symbol.size)
        .with("segment", symbol.segment.mnemonic())
        .with("type_name", symbol.element.mnemonic())
        .with("length", symbol.length)
        .with("name", symbol.name)
}

fn details(input: Input<'_>) -> Result<Details, Fault> {
    let module = Module::open(input)?;
    let (program, directive) = (Program::load(module)?, module.directive()?);
    let mut extensions = alloc::vec::Vec::new();
    for entry in module.top_level() {
        if let Item::Extension(extension) = entry?.item() {
            extensions.push(module.data(extension.text())?);
        }
    }
    let sections = module.sections().map(|section| {
        section.map(|it| Details::default().with("name", it.name()).with("size", it.input().len()))
    });
    let version = format_args!("{}.{}", directive.major(), directive.minor());
    Ok(Details::default()
        .with("module", module.data(directive.name())?)
        .with("hsail_version", Value::shown(version))
        .with("profile", directive.profile().mnemonic())
        .with("machine_model", directive.machine_model().mnemonic())
        .with("extensions", Value::list(extensions))
        .with("functions", Value::list(program.functions().iter().map(|it| it.executable().name())))
        .with("variables", Value::list(program.storage().symbols().iter().map(symbol_details)))
        .with("sections", Value::try_list(sections)?))
}
