use crate::macros::views;
use crate::{
    Alignment, Allocation, CodeOffset, Control, DataOffset, Linkage, MachineModel, Modifier,
    OperandListOffset, OperandOffset, Profile, Round, Segment, Type,
};

views! {
    /// A comment with its `//`, an extension's name, a label with its `@`, or a string operand.
    Text {
        /// Its bytes.
        text: DataOffset,
    }

    /// A promise about how a kernel is dispatched.
    ControlDirective {
        /// What is promised.
        control: Control,
        /// Zero.
        reserved: u16,
        /// Its values.
        operands: OperandListOffset,
    }

    /// A fine-grained barrier.
    Fbarrier {
        /// Its name, with the sigil.
        name: DataOffset,
        /// Its qualifiers.
        modifier: Modifier,
        /// Where its name is visible.
        linkage: Linkage,
    }

    /// A kernel, function, indirect function or signature. Its arguments and body follow it.
    Executable {
        /// Its name, with the sigil.
        name: DataOffset,
        /// How many output arguments follow it.
        output_count: u16,
        /// How many input arguments follow those.
        input_count: u16,
        /// Where the input arguments start.
        first_input: CodeOffset,
        /// Where the body starts.
        first_body_entry: CodeOffset,
        /// Where the body ends.
        next_module_entry: CodeOffset,
        /// Its qualifiers.
        modifier: Modifier,
        /// Where its name is visible.
        linkage: Linkage,
    }

    /// A place in the program that the module was compiled from.
    Loc {
        /// The name of the file.
        file: DataOffset,
        /// The line, from 1.
        line: u32,
        /// The column, from 1.
        column: u32,
    }

    /// The directive that opens a module.
    ModuleDirective {
        /// Its name, with the sigil.
        name: DataOffset,
        /// The major version of HSAIL.
        major: u32,
        /// The minor version of HSAIL.
        minor: u32,
        /// Which features it may use.
        profile: Profile,
        /// The size of its addresses.
        machine_model: MachineModel,
        /// How floats round where an instruction does not say.
        default_round: Round,
    }

    /// A note for the finalizer.
    Pragma {
        /// Strings, constants and names.
        operands: OperandListOffset,
    }

    /// A variable or a formal argument.
    Variable {
        /// Its name, with the sigil. An argument of a signature may have none.
        name: DataOffset,
        /// Its initial value, if it has one.
        initialiser: OperandOffset,
        /// Its type, which may be an array.
        ty: Type,
        /// Where it lives.
        segment: Segment,
        /// The alignment that it asks for.
        align: Alignment,
        /// The length of an array; 0 if that is left open.
        dim: u64,
        /// Its qualifiers.
        modifier: Modifier,
        /// Where its name is visible.
        linkage: Linkage,
        /// Who shares one copy of it.
        allocation: Allocation,
    }
}
