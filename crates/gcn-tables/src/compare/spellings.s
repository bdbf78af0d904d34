S_MOV_B32 s0, 010
s_mov_b32 s0, 0b101 ; a comment
s_mov_b32 s0, ~0x10 // a comment
s_mov_b32 s[ 3 : 3 ], - 5
s_mov_b32 s0, 08
v_mov_b32 v0, .5
v_mov_b32 v0, 2.
v_mov_b32 v0, 1E+2
v_mov_b32 v0, 1e-45
v_mov_b32 v0, 1.401298464324817e-45
v_add_f16 v0, 6.103515625e-05, v1
v_add_f16 v0, 65519.9, v1
v_add_f32 v0, - v1, - | v2 |
v_add_f32 v0, neg(abs(v1)), -abs(v2)
v_add_f32 v0, --v1, v2
s_mov_b64 [vcc_lo, vcc_hi], [s2, s3]
s_mov_b64 s[0:1], [s3, s2]
s_waitcnt 0
s_waitcnt vmcnt(1) & lgkmcnt(2)
s_waitcnt lgkmcnt(3), expcnt(4), vmcnt(5)
s_waitcnt vmcnt(40)
s_waitcnt lgkmcnt(40)
s_waitcnt vmcnt_sat(100) lgkmcnt_sat(100)
s_waitcnt vmcnt(1) vmcnt(2)
s_waitcnt vmcnt(1) &
s_waitcnt loadcnt(1)
s_waitcnt_depctr 0xfffe
s_waitcnt_depctr depctr_va_vdst(3) & depctr_vm_vsrc(1)
s_waitcnt_depctr depctr_hold_cnt(0)
s_waitcnt_depctr depctr_sa_sdst(0) depctr_sa_sdst(1)
s_waitcnt_vscnt null, 3
s_waitcnt_vscnt s1, 3
s_delay_alu instid1(SALU_CYCLE_1) | instid0(NO_DEP)
s_delay_alu instskip(VALU_DEP_1)
s_delay_alu 0x91
s_getreg_b32 s0, hwreg(1)
s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
s_getreg_b32 s0, hwreg(HW_REG_STATUS)
s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID1)
s_getreg_b32 s0, hwreg(HW_REG_HW_ID2)
s_getreg_b32 s0, hwreg(HW_REG_GPR_ALLOC)
s_getreg_b32 s0, hwreg(HW_REG_LDS_ALLOC)
s_getreg_b32 s0, hwreg(HW_REG_IB_STS)
s_getreg_b32 s0, hwreg(HW_REG_IB_STS2)
s_getreg_b32 s0, hwreg(HW_REG_STATE_PRIV)
s_getreg_b32 s0, hwreg(HW_REG_EXCP_FLAG_PRIV)
s_getreg_b32 s0, hwreg(HW_REG_TRAP_CTRL)
s_getreg_b32 s0, hwreg(HW_REG_SCRATCH_BASE_LO)
s_getreg_b32 s0, hwreg(HW_REG_FLAT_SCR_LO)
s_getreg_b32 s0, hwreg(HW_REG_SH_MEM_BASES)
s_getreg_b32 s0, hwreg(HW_REG_SHADER_CYCLES)
s_getreg_b32 s0, hwreg(HW_REG_XCC_ID)
s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)
s_getreg_b32 s0, hwreg(64)
s_getreg_b32 s0, hwreg(1, 0, 33)
s_getreg_b32 s0, hwreg(1, 4)
s_getreg_b32 s0, {id: 1, size: 4}
s_getreg_b32 s0, {offset: 2, id: 3}
s_getreg_b32 s0, {size: 4}
s_sendmsg sendmsg(MSG_INTERRUPT)
s_sendmsg sendmsg(MSG_INTERRUPT, 0)
s_sendmsg sendmsg(MSG_GS)
s_sendmsg sendmsg(MSG_GS, GS_OP_CUT)
s_sendmsg sendmsg(MSG_GS, GS_OP_NOP)
s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP, 0)
s_sendmsg sendmsg(2, GS_OP_EMIT, 3)
s_sendmsg sendmsg(MSG_SYSMSG, 4)
s_sendmsg sendmsg(MSG_SYSMSG, SYSMSG_OP_HOST_TRAP_ACK)
s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
s_sendmsg sendmsg(15, 7, 3)
s_sendmsg sendmsg(16)
s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_REALTIME)
s_set_gpr_idx_on s0, gpr_idx(DST, SRC0)
s_set_gpr_idx_on s0, gpr_idx(DST, DST)
s_set_gpr_idx_on s0, 15
s_version UC_VERSION_GFX11 | UC_VERSION_W32_BIT
s_load_dword s0, s[0:1]
s_load_dword s0, s[0:1], 0x400
s_load_dword s0, s[0:1], s2 offset:4
s_endpgm 3
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST, 8, 8)
ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE, 3)
ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE, 1, 5)
ds_swizzle_b32 v0, v1 offset:swizzle(FFT, 9)
ds_swizzle_b32 v0, v1 offset:0x801f
tbuffer_load_format_x v0, off, s[0:3], dfmt:4, nfmt:7, s0
tbuffer_load_format_x v0, off, s[0:3], nfmt:2, s0 offset:4
tbuffer_load_format_x v0, off, s[0:3], format:22, s0
tbuffer_load_format_x v0, off, s[0:3], s0 format:[BUF_DATA_FORMAT_32]
tbuffer_load_format_x v0, off, s[0:3], s0 format:[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]
v_cndmask_b32 v0, v1, v2
v_cmp_eq_u32 v0, v1
v_add_co_u32 v0, v1, v2
v_addc_co_u32 v0, v1, v2
v_add_co_ci_u32 v0, v1, v2
v_mov_b32 v0, v1 row_shl:1 bound_ctrl:0
v_mov_b32_sdwa v0, v1
v_nop_e64
v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
v_mfma_f32_16x16x16bf16 a[0:3], v[0:1], v[2:3], a[0:3]
v_smfmac_f32_16x16x32f16 a[0:3], v[0:1], v[2:5], v6
v_accvgpr_read v0, acc1
v_accvgpr_write acc1, v0
v_accvgpr_mov a1, a2
exp mrt0 v0, v0, v1, v1 done compr
exp pos4, v0, off, off, off
