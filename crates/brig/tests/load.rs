//! The loader, on `fixtures/brig/src/storage.hsail`.
//!
//! The offsets are worked out from the HSA Programmer's Reference Manual 1.0: a variable is aligned
//! to its element's size or to its `align`, a packed type counts as a whole (4.3.10), and kernel
//! arguments follow in order and are rounded up to 16 bytes (4.21).

use brig::{
    Kind, Module, Opcode, Operand, Program, Registers, Routine, Segment, Symbol, SymbolScope, Type,
};
use gpubin_testkit::{fixture, hsa};

fn load(file: &[u8]) -> Program<'_> {
    Program::load(Module::open(file).unwrap()).unwrap()
}

/// The name, offset and size of each symbol in `segment`.
fn places<'a>(symbols: &[Symbol<'a>], segment: Segment) -> Vec<(&'a str, u64, u64)> {
    let symbols = symbols.iter().filter(|it| it.segment == segment);
    symbols.map(|it| (str::from_utf8(it.name).unwrap(), it.offset, it.size)).collect()
}

/// Operand `index` of the first instruction with this opcode.
fn operand<'a>(program: &Program<'a>, opcode: Opcode, index: usize) -> Operand<'a> {
    let (module, kernel) = (program.module(), &program.kernels()[0]);
    let (_, instruction) = kernel.instructions().iter().find(|it| it.1.opcode() == opcode).unwrap();
    module
        .operand(module.operand_list(instruction.operands()).unwrap().get(index).unwrap())
        .unwrap()
}

#[test]
fn names_are_whole_and_definitions_win_over_declarations() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let names = |routines: &[Routine<'_>]| -> Vec<_> {
        routines.iter().map(|it| it.name().escape_ascii().to_string()).collect()
    };
    assert_eq!(names(program.kernels()), ["layout", "copy1", "copy123", "copy2"]);
    assert_eq!(names(program.functions()), ["twice", "variadic"]);
    for name in ["copy1", "&copy1"] {
        assert_eq!(program.kernel(name).unwrap().instructions().len(), 1);
    }
    for name in ["twice", "&twice"] {
        assert_eq!(program.function(name).unwrap().instructions().len(), 4);
    }
    for name in ["copy", "copy12", "%copy1", "&&copy1", "twice", "", "&"] {
        assert!(program.kernel(name).is_none(), "{name}");
    }
    assert!(program.function("external").is_none());
}

#[test]
fn kernel_arguments_are_aligned_in_order() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let kernel = program.kernel("layout").unwrap();
    let expected = [
        ("%small", 0, 1),
        ("%pointer", 8, 8),
        ("%triple", 16, 6),
        ("%wide", 32, 4),
        ("%quad", 48, 16),
        ("%signal", 64, 8),
        ("%image", 72, 8),
        ("%pair", 80, 4),
    ];
    assert_eq!(places(kernel.inputs(), Segment::KERNARG), expected);
    assert_eq!((kernel.inputs()[2].element, kernel.inputs()[2].length), (Type::U16, Some(3)));
    assert_eq!(kernel.storage().size(Segment::KERNARG), 84);
    assert_eq!((kernel.kernarg_segment_size(), kernel.kernarg_segment_align()), (96, 32));
    let empty = program.kernel("copy2").unwrap();
    assert_eq!((empty.kernarg_segment_size(), empty.kernarg_segment_align()), (0, 16));

    // A signal handle has 64 bits in the small model too.
    let file = fixture("brig/small.brig");
    let arguments = places(load(&file).kernels()[0].inputs(), Segment::KERNARG);
    assert_eq!(arguments, [("%pointer", 0, 4), ("%signal", 8, 8)]);
}

#[test]
fn a_kernels_variables_follow_the_modules() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let module = program.storage().symbols();
    assert_eq!(places(module, Segment::GROUP), [("&flag", 0, 1), ("&late", 2, 6)]);
    assert_eq!(places(module, Segment::PRIVATE), [("&seed", 0, 4)]);

    let storage = program.kernel("layout").unwrap().storage();
    let own = storage.symbols();
    assert_eq!(places(own, Segment::GROUP), [("%sums", 8, 32), ("%tile", 64, 32)]);
    assert_eq!(places(own, Segment::PRIVATE), [("%big", 8, 40), ("%last", 48, 1)]);
    assert_eq!(places(own, Segment::SPILL), [("%saved", 0, 4), ("%saved_lanes", 16, 16)]);
    let segments = [Segment::GROUP, Segment::PRIVATE, Segment::SPILL];
    assert_eq!(segments.map(|it| storage.size(it)), [96, 49, 32]);
    assert_eq!(segments.map(|it| storage.align(it)), [64, 8, 16]);

    // Each dispatch has group memory of its own, so kernels reuse the same offsets.
    let other = program.kernel("copy1").unwrap().storage();
    assert_eq!(places(other.symbols(), Segment::GROUP), [("%word", 8, 4)]);
    assert_eq!(segments.map(|it| other.size(it)), [12, 4, 0]);
}

#[test]
fn lookup_tries_the_kernel_and_then_the_module() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let storage = program.kernel("layout").unwrap().storage();
    let offset = |name| storage.get(name).map(|it| it.offset);
    assert_eq!(["%tile", "tile", "&late", "late"].map(offset), [64, 64, 2, 2].map(Some));
    assert_eq!(["&tile", "%late", "%word", "&elsewhere"].map(offset), [None; 4]);
    assert_eq!(storage.get("%flag").unwrap().scope, SymbolScope::ArgBlock);
    assert_eq!(storage.get("&flag").unwrap().scope, SymbolScope::Module);

    let variables = program.module().top_level().map(Result::unwrap);
    let mut declarations = variables.filter(|it| it.kind() == Kind::VARIABLE);
    let mut definition = || storage.at(declarations.next().unwrap().offset()).map(|it| it.name);
    assert_eq!([definition(), definition()], [None, Some(&b"&late"[..])]);
}

#[test]
fn data_holds_every_initialiser_and_zeros_elsewhere() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let expected: [&[u8]; 8] = [
        &[1, 0, 0, 0],                                           // &one
        &[2, 0, 0, 0, 3, 0, 0, 0, 5, 0, 0, 0],                   // &primes
        &[0; 16],                                                // &blank, and padding up to 32
        &[7, 0, 0, 0, 0, 0, 0x80, 0x3f, 2, 1, 4, 3, 0, 0, 0, 0], // &record
        &[0; 16],                                                // its signal, and &nearest
        &[1, 2, 3, 4],                                           // &lanes
        &[0x22, 0x11, 0, 0],                                     // %local of &layout
        &[0x66, 0x55, 0x44, 0x33],                               // %local of &copy1
    ];
    assert_eq!(program.readonly_data().unwrap(), expected.concat());
    assert_eq!(program.kernel("copy1").unwrap().storage().get("local").unwrap().offset, 72);
    let global = [0xef, 0xbe, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0];
    assert_eq!(program.global_data().unwrap(), global);
}

#[test]
fn calls_find_their_functions_and_arguments() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let Operand::CodeRef(target) = operand(&program, Opcode::CALL, 1) else { panic!() };
    let twice = program.callee(target.target()).unwrap().unwrap();
    assert_eq!(places(twice.outputs(), Segment::ARG), [("%result", 0, 4)]);
    assert_eq!(places(twice.inputs(), Segment::ARG), [("%flag", 4, 1), ("%value", 8, 8)]);
    assert_eq!(places(twice.storage().symbols(), Segment::PRIVATE), [("%temporary", 4, 2)]);
    let variadic = program.function("variadic").unwrap();
    assert_eq!(places(variadic.inputs(), Segment::ARG), [("%count", 0, 4), ("%rest", 8, 0)]);

    let kernel = &program.kernels()[0];
    let first = [("%result", 0, 4), ("%flag", 4, 1), ("%value", 8, 8)];
    let second = [("%value", 0, 8), ("%result", 8, 4), ("%flag", 12, 1)];
    assert_eq!(places(kernel.storage().symbols(), Segment::ARG), [first, second].concat());
    assert_eq!(kernel.call_arguments_size(), 16);
}

#[test]
fn labels_are_indices_and_registers_are_counted() {
    let file = fixture("brig/storage.brig");
    let program = load(&file);
    let kernel = &program.kernels()[0];
    assert_eq!(kernel.instructions().len(), 10);
    assert_eq!(["@top", "done"].map(|it| kernel.label(it).unwrap().instruction), [0, 8]);
    assert_eq!(kernel.instructions()[8].1.opcode(), Opcode::MOV);
    let Operand::CodeRef(target) = operand(&program, Opcode::CBR, 1) else { panic!() };
    assert_eq!(kernel.label_at(target.target()).unwrap().name, b"@top");

    // The highest `$s` is only in a vector, and the highest `$d` only in an address.
    let registers = kernel.registers().unwrap();
    assert_eq!(registers, Registers { control: 3, single: 7, double: 5, quad: 2 });
    assert_eq!(registers.slots(), 25);
    assert_eq!(program.kernel("copy2").unwrap().registers().unwrap(), Registers::default());
}

#[test]
fn each_type_has_the_size_that_its_name_says() {
    let types = (1..0x80).map(Type).filter_map(|ty| Some((ty, ty.mnemonic()?)));
    assert_eq!(types.clone().count(), 23 + 24);
    for (ty, name) in types {
        let bits = name[1..].split('x').map(str::parse::<u64>).product::<Result<u64, _>>();
        // Those that are not named by their bits are handles.
        assert_eq!(ty.element_size(), Some(bits.map_or(8, |bits| bits.div_ceil(8))), "{name}");
    }
}

#[test]
fn globals_that_no_address_space_holds_together_still_load() {
    let mut builder = hsa::Builder::default();
    for name in ["&a", "&b"] {
        builder.variable(name, (Segment::GLOBAL, Type::U8, Some(u64::MAX - 1)), 0);
    }
    let file = builder.finish();
    let program = load(&file);
    let expected = [("&a", 0, u64::MAX - 1), ("&b", u64::MAX, u64::MAX - 1)];
    assert_eq!(places(program.storage().symbols(), Segment::GLOBAL), expected);
    assert!(program.global_data().unwrap_err().to_string().contains("over the limit"));
}
