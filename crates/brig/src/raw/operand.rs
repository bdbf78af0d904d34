use crate::macros::views;
use crate::{
    Addressing, Alignment, ChannelOrder, ChannelType, CodeListOffset, CodeOffset, Coordinates,
    DataOffset, Filter, Geometry, OperandListOffset, OperandOffset, RegisterClass, Type,
};

views! {
    /// The sum of a variable's address, a register and an offset.
    Address {
        /// The variable, if there is one.
        variable: CodeOffset,
        /// The register, if there is one.
        register: OperandOffset,
        /// The offset. With 32-bit addresses only its low half counts.
        offset: u64,
    }

    /// Padding inside an aggregate.
    Align {
        /// What the next element is aligned to.
        align: Alignment,
    }

    /// Arguments of a call, or targets of a switch.
    CodeList {
        /// Their directives.
        elements: CodeListOffset,
    }

    /// A label, a function, a signature or an fbarrier; in a pragma, any name.
    CodeRef {
        /// Its directive.
        target: CodeOffset,
    }

    /// A number, a packed value, a null signal, or an array of one of these.
    ConstantBytes {
        /// Its type, which can differ from the instruction's.
        ty: Type,
        /// Zero.
        reserved: u16,
        /// Its little-endian bytes.
        bytes: DataOffset,
    }

    /// An image that the runtime creates.
    ConstantImage {
        /// The type of its handle.
        ty: Type,
        /// The shape of the image.
        geometry: Geometry,
        /// Its channels.
        channel_order: ChannelOrder,
        /// Their encoding.
        channel_type: ChannelType,
        /// Zero.
        reserved: [u8; 3],
        /// Its width in pixels.
        width: u64,
        /// Its height, or 0 if its geometry has none.
        height: u64,
        /// Its depth, or 0 if its geometry has none.
        depth: u64,
        /// Its layers, or 0 if its geometry has none.
        array: u64,
    }

    /// An aggregate, or an array of images or samplers.
    ConstantList {
        /// The array type, or [`Type::NONE`] for an aggregate.
        ty: Type,
        /// Zero.
        reserved: u16,
        /// Its constants.
        elements: OperandListOffset,
    }

    /// A sampler that the runtime creates.
    ConstantSampler {
        /// The type of its handle.
        ty: Type,
        /// Whether its coordinates are normalized.
        coordinates: Coordinates,
        /// How it combines pixels.
        filter: Filter,
        /// What it reads outside the image.
        addressing: Addressing,
    }

    /// A register.
    Register {
        /// Its size.
        class: RegisterClass,
        /// Its number within the class.
        number: u16,
    }

    /// Registers and constants that act as one operand.
    Vector {
        /// Its elements.
        elements: OperandListOffset,
    }
}
