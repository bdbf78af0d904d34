//! The fields of each kind of token.
//!
//! Tokens grow at their ends from version to version, so a field is `None` in a token that ends
//! before it. A "surface" is an offset in the surface state heap, and a "data param" a place in
//! the cross-thread data.

use crate::TokenKind;

/// Defines, from one list, a struct for each layout and the table of Intel's names.
macro_rules! payloads {
    ($(#[$doc:meta] $name:ident for $($kind:ident)|+ { $($field:ident: $int:ty = $intel:ident,)* })*) => {
        /// A token's fields.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Payload {
            $(#[$doc] $name($name),)*
            /// A token that has no fields, or whose fields are not known.
            Other,
        }

        $(
            #[$doc]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[non_exhaustive]
            pub struct $name {
                $(#[doc = concat!("`", stringify!($intel), "`.")] pub $field: Option<$int>,)*
            }
        )*

        impl Payload {
            pub(crate) fn decode(kind: TokenKind, mut data: &[u8]) -> Self {
                match kind {
                    $($(TokenKind::$kind)|+ => Self::$name($name {
                        $($field: next(&mut data).map(<$int>::from_le_bytes),)*
                    }),)*
                    _ => Self::Other,
                }
            }
        }

        impl TokenKind {
            /// The name and the width in bytes of each field.
            pub const fn layout(self) -> &'static [(&'static str, usize)] {
                match self {
                    $($(Self::$kind)|+ => &[$((stringify!($intel), size_of::<$int>()),)*],)*
                    _ => &[],
                }
            }
        }
    };
}

/// Takes the next field. After one that does not fit, none does.
fn next<const N: usize>(data: &mut &[u8]) -> Option<[u8; N]> {
    let (field, rest) = core::mem::take(data).split_first_chunk()?;
    *data = rest;
    Some(*field)
}

payloads! {
    /// Where the system routine for debugging starts.
    SystemKernel for STATE_SIP {
        system_kernel_offset: u32 = SystemKernelOffset,
    }
    /// The sampler states in the dynamic state heap.
    SamplerStates for SAMPLER_STATE_ARRAY {
        offset: u32 = Offset, count: u32 = Count, border_color_offset: u32 = BorderColorOffset,
    }
    /// The binding table in the surface state heap.
    BindingTable for BINDING_TABLE_STATE {
        offset: u32 = Offset, count: u32 = Count, surface_state_offset: u32 = SurfaceStateOffset,
    }
    /// The surface where a debugger saves the threads' state.
    SystemThreadSurface for ALLOCATE_SIP_SURFACE {
        offset: u32 = Offset,
        per_thread_system_thread_surface_size: u32 = PerThreadSystemThreadSurfaceSize,
        bti: u32 = BTI,
    }
    /// A buffer argument that only a surface reaches.
    StatefulArgument for GLOBAL_MEMORY_OBJECT_KERNEL_ARGUMENT
        | CONSTANT_MEMORY_OBJECT_KERNEL_ARGUMENT {
        argument_number: u32 = ArgumentNumber, offset: u32 = Offset,
        location_index: u32 = LocationIndex, location_index2: u32 = LocationIndex2,
        is_emulation_argument: u32 = IsEmulationArgument,
    }
    /// An image argument.
    ImageArgument for IMAGE_MEMORY_OBJECT_KERNEL_ARGUMENT {
        argument_number: u32 = ArgumentNumber, kind: u32 = Type, offset: u32 = Offset,
        location_index: u32 = LocationIndex, location_index2: u32 = LocationIndex2,
        writeable: u32 = Writeable, transformable: u32 = Transformable,
        need_bindless_handle: u32 = needBindlessHandle,
        is_emulation_argument: u32 = IsEmulationArgument, bti_offset: u32 = btiOffset,
    }
    /// Static shared local memory.
    LocalSurface for ALLOCATE_LOCAL_SURFACE {
        offset: u32 = Offset, total_inline_local_memory_size: u32 = TotalInlineLocalMemorySize,
    }
    /// A sampler argument.
    SamplerArgument for SAMPLER_KERNEL_ARGUMENT {
        argument_number: u32 = ArgumentNumber, kind: u32 = Type, offset: u32 = Offset,
        location_index: u32 = LocationIndex, location_index2: u32 = LocationIndex2,
        need_bindless_handle: u32 = needBindlessHandle, texture_mask: u32 = TextureMask,
        is_emulation_argument: u32 = IsEmulationArgument, bti_offset: u32 = btiOffset,
    }
    /// One piece of the cross-thread data. Its `kind` is a [`DataKind`](crate::DataKind).
    DataParameter for DATA_PARAMETER_BUFFER {
        kind: u32 = Type, argument_number: u32 = ArgumentNumber, offset: u32 = Offset,
        data_size: u32 = DataSize, source_offset: u32 = SourceOffset,
        location_index: u32 = LocationIndex, location_index2: u32 = LocationIndex2,
        is_emulation_argument: u32 = IsEmulationArgument,
    }
    /// Scratch space for each hardware thread.
    Scratch for MEDIA_VFE_STATE | MEDIA_VFE_STATE_SLOT1 {
        scratch_space_offset: u32 = ScratchSpaceOffset,
        per_thread_scratch_space: u32 = PerThreadScratchSpace,
    }
    /// Where the interface descriptor is in the dynamic state heap.
    DescriptorLoad for MEDIA_INTERFACE_DESCRIPTOR_LOAD {
        interface_descriptor_data_offset: u32 = InterfaceDescriptorDataOffset,
    }
    /// The offsets that the interface descriptor holds.
    Descriptor for INTERFACE_DESCRIPTOR_DATA {
        offset: u32 = Offset, sampler_state_offset: u32 = SamplerStateOffset,
        kernel_offset: u32 = KernelOffset, binding_table_offset: u32 = BindingTableOffset,
    }
    /// What each thread finds in its registers at the start.
    ThreadPayload for THREAD_PAYLOAD {
        header_present: u32 = HeaderPresent, local_id_x_present: u32 = LocalIDXPresent,
        local_id_y_present: u32 = LocalIDYPresent, local_id_z_present: u32 = LocalIDZPresent,
        local_id_flattened_present: u32 = LocalIDFlattenedPresent,
        indirect_payload_storage: u32 = IndirectPayloadStorage,
        unused_per_thread_constant_present: u32 = UnusedPerThreadConstantPresent,
        get_local_id_present: u32 = GetLocalIDPresent,
        get_group_id_present: u32 = GetGroupIDPresent,
        get_global_offset_present: u32 = GetGlobalOffsetPresent,
        stage_in_grid_origin_present: u32 = StageInGridOriginPresent,
        stage_in_grid_size_present: u32 = StageInGridSizePresent,
        offset_to_skip_per_thread_data_load: u32 = OffsetToSkipPerThreadDataLoad,
        offset_to_skip_set_ffidgp: u32 = OffsetToSkipSetFFIDGP,
        pass_inline_data: u32 = PassInlineData, rt_stack_id_present: u32 = RTStackIDPresent,
        generate_local_id: u32 = generateLocalID, emit_local_mask: u32 = emitLocalMask,
        walk_order: u32 = walkOrder, tile_y: u32 = tileY,
    }
    /// What the kernel needs to run.
    ExecutionEnvironment for EXECUTION_ENVIRONMENT {
        required_work_group_size_x: u32 = RequiredWorkGroupSizeX,
        required_work_group_size_y: u32 = RequiredWorkGroupSizeY,
        required_work_group_size_z: u32 = RequiredWorkGroupSizeZ,
        largest_compiled_simd_size: u32 = LargestCompiledSIMDSize,
        compiled_sub_groups_number: u32 = CompiledSubGroupsNumber, has_barriers: u32 = HasBarriers,
        disable_mid_thread_preemption: u32 = DisableMidThreadPreemption,
        compiled_simd8: u32 = CompiledSIMD8, compiled_simd16: u32 = CompiledSIMD16,
        compiled_simd32: u32 = CompiledSIMD32, has_device_enqueue: u32 = HasDeviceEnqueue,
        may_access_undeclared_resource: u32 = MayAccessUndeclaredResource,
        uses_fences_for_read_write_images: u32 = UsesFencesForReadWriteImages,
        uses_stateless_spill_fill: u32 = UsesStatelessSpillFill,
        uses_multi_scratch_spaces: u32 = UsesMultiScratchSpaces, is_coherent: u32 = IsCoherent,
        is_initializer: u32 = IsInitializer, is_finalizer: u32 = IsFinalizer,
        subgroup_independent_forward_progress_required: u32 = SubgroupIndependentForwardProgressRequired,
        compiled_for_greater_than_4gb_buffers: u32 = CompiledForGreaterThan4GBBuffers,
        num_grf_required: u32 = NumGRFRequired,
        workgroup_walk_order_dims: u32 = WorkgroupWalkOrderDims,
        has_global_atomics: u32 = HasGlobalAtomics, has_dpas: u32 = HasDPAS,
        has_rt_calls: u32 = HasRTCalls, num_threads_required: u32 = NumThreadsRequired,
        stateless_writes_count: u32 = StatelessWritesCount,
        indirect_stateless_count: u32 = IndirectStatelessCount,
        use_bindless_mode: u32 = UseBindlessMode, has_stack_calls: u32 = HasStackCalls,
        simd_info: u64 = SIMDInfo, require_disable_eu_fusion: u32 = RequireDisableEUFusion,
    }
    /// The size of the cross-thread data.
    DataStream for DATA_PARAMETER_STREAM {
        data_parameter_stream_size: u32 = DataParameterStreamSize,
    }
    /// The lengths of the strings that describe an argument.
    ArgumentInfo for KERNEL_ARGUMENT_INFO {
        argument_number: u32 = ArgumentNumber, address_qualifier_size: u32 = AddressQualifierSize,
        access_qualifier_size: u32 = AccessQualifierSize,
        argument_name_size: u32 = ArgumentNameSize, type_name_size: u32 = TypeNameSize,
        type_qualifier_size: u32 = TypeQualifierSize,
    }
    /// The length of the text of the kernel's attributes.
    AttributesInfo for KERNEL_ATTRIBUTES_INFO {
        attributes_size: u32 = AttributesSize,
    }
    /// The length of a string for `printf`.
    FormatString for STRING {
        index: u32 = Index, string_size: u32 = StringSize,
    }
    /// An argument that points to global or constant memory, or to a queue.
    PointerArgument for STATELESS_GLOBAL_MEMORY_OBJECT_KERNEL_ARGUMENT
        | STATELESS_CONSTANT_MEMORY_OBJECT_KERNEL_ARGUMENT
        | STATELESS_DEVICE_QUEUE_KERNEL_ARGUMENT {
        argument_number: u32 = ArgumentNumber,
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
        location_index: u32 = LocationIndex, location_index2: u32 = LocationIndex2,
        is_emulation_argument: u32 = IsEmulationArgument,
    }
    /// Where the address of the `printf` buffer goes.
    PrintfSurface for ALLOCATE_STATELESS_PRINTF_SURFACE {
        printf_surface_index: u32 = PrintfSurfaceIndex,
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
    }
    /// Where the address of the event pool goes.
    EventPoolSurface for ALLOCATE_STATELESS_EVENT_POOL_SURFACE {
        event_pool_surface_index: u32 = EventPoolSurfaceIndex,
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
    }
    /// Private memory in a global buffer.
    PrivateSurface for ALLOCATE_STATELESS_PRIVATE_MEMORY {
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
        per_thread_private_memory_size: u32 = PerThreadPrivateMemorySize,
        is_simt_thread: u32 = IsSimtThread,
    }
    /// The program's global variables.
    GlobalData for ALLOCATE_GLOBAL_MEMORY_SURFACE_PROGRAM_BINARY_INFO {
        kind: u32 = Type, global_buffer_index: u32 = GlobalBufferIndex,
        inline_data_size: u32 = InlineDataSize,
    }
    /// The program's constants.
    ConstantData for ALLOCATE_CONSTANT_MEMORY_SURFACE_PROGRAM_BINARY_INFO {
        constant_buffer_index: u32 = ConstantBufferIndex, inline_data_size: u32 = InlineDataSize,
    }
    /// Where the address of the global variables goes.
    GlobalSurface for ALLOCATE_STATELESS_GLOBAL_MEMORY_SURFACE_WITH_INITIALIZATION {
        global_buffer_index: u32 = GlobalBufferIndex,
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
    }
    /// Where the address of the constants goes.
    ConstantSurface for ALLOCATE_STATELESS_CONSTANT_MEMORY_SURFACE_WITH_INITIALIZATION {
        constant_buffer_index: u32 = ConstantBufferIndex,
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
    }
    /// Where the address of the default queue, or of a buffer for barriers or rays, goes.
    DriverSurface for ALLOCATE_STATELESS_DEFAULT_DEVICE_QUEUE_SURFACE
        | ALLOCATE_SYNC_BUFFER
        | ALLOCATE_RT_GLOBAL_BUFFER {
        surface_state_heap_offset: u32 = SurfaceStateHeapOffset,
        data_param_offset: u32 = DataParamOffset, data_param_size: u32 = DataParamSize,
    }
    /// A pointer among the global variables.
    GlobalPointer for GLOBAL_POINTER_PROGRAM_BINARY_INFO {
        global_buffer_index: u32 = GlobalBufferIndex,
        global_pointer_offset: u64 = GlobalPointerOffset, buffer_type: u32 = BufferType,
        buffer_index: u32 = BufferIndex,
    }
    /// A pointer among the constants.
    ConstantPointer for CONSTANT_POINTER_PROGRAM_BINARY_INFO {
        constant_buffer_index: u32 = ConstantBufferIndex,
        constant_pointer_offset: u64 = ConstantPointerOffset, buffer_type: u32 = BufferType,
        buffer_index: u32 = BufferIndex,
    }
    /// A kernel that runs when the program is loaded or freed.
    Constructor for CONSTRUCTOR_DESTRUCTOR_KERNEL_PROGRAM_BINARY_INFO {
        kind: u32 = Type, inline_data_size: u32 = InlineDataSize,
    }
    /// The size of the list of free registers for instrumentation.
    FreeRegisters for GTPIN_FREE_GRF_INFO {
        buffer_size: u32 = BufferSize,
    }
    /// The length of a table of symbols, relocations or names for the host.
    Table for PROGRAM_SYMBOL_TABLE | PROGRAM_RELOCATION_TABLE | GLOBAL_HOST_ACCESS_TABLE {
        num_entries: u32 = NumEntries,
    }
}
