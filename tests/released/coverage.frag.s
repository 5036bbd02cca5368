    ft0 = imadd32.cin 0, 0, 0 ; p0 = tst.gz.u32 ft0
    if(p0) br L0
L0:
    if(!p0) br L1
L1:
    r0..3 = ditr.persp.drc0 cf4, cf0
    ft0 = imadd32.cin 0, 0, 0 ; p0 = tst.gz.u32 ft0
    if(p0) br L2
L2:
    if(!p0) br L3
L3:
    wdf.drc0
    ft0 = mbyp 0.25 ; ft1 = mbyp r0 ; ft2 = pck.zero ; tst.g.f32 ft0, ft1 ; r7 = movc 0xffffffff@s1, ft2
    ft0 = fmul r2, 4.0 ; r2 = pck.s32.roundzero ft0
    ft0 = fmul r1, r0 ; ft1 = mbyp 4 ; tst.l.s32 r2@s4, ft1 ; r6, r0 = movc r2@s4, ft1, ft0, ft0
    bits.msk 16, 9, sh0 ; ft4 = logical.or.mska ft2, 0, ft1 ; r1 = shift.shr ft4, 9
    r2 = savmsk.vm
    bits.lsl 0, sr53, 1 ; r8 = logical.and ft2, r2
    r9 = logical.or.mska r1, 0, r8
    ft0 = mbyp r9 ; ft1 = fdsx r0 ; ft2 = pck.zero ; tst.z.s32 ft0 ; r0, r1 = movc ft1, ft1, 0xffffffff@s1, ft2
    ft0 = mbyp r7 ; ft1 = mbyp r1 ; ft2 = pck.zero ; tst.gz.u32 ft0 ; r10, r11 = movc 0xffffffff@s1, ft1, ft2, ft2
    r4, r5 = imadd64.s sh7, 1, sh4, sh5@s3
    ignorepe r12 = cndst.adjust1 0
L4:
    ft0 = mbyp r11 ; ft1 = mbyp r6 ; p0 = tst.ge.s32 ft0, ft1
    ignorepe r12 = cndsm.p0 r12, 1
    r1 = imadd32 r11, 4, 4
    r1, r2 = add64_32.s r4, r5, r1
    r1 = ld.drc0.bypass r1..2
    wdf.drc0
    ft0 = mbyp r1 ; ft1 = mbyp r3 ; p0 = tst.l.f32 ft0, ft1
    if(p0) r7 = mbyp 0xffffffff
    ignorepe r12 = cndsm.p0 r12, 1
    r11 = imadd32 r11, 1, 1
    br.anyinst L4
    ignorepe r12 = cndend.adjust1 r12
    r6 = mbyp 1
    r1 = atomic.add.drc0 r4..6
    wdf.drc0
    r1 = movc.always sr118@s1, sr118@s1
    bits.msk 1, 25, sh0 ; r2 = logical.or.mska ft2, 0, ft1
    ft0 = unpck.s32 r1 ; ft2 = pck.one ; tst.z.s32 r2@s3 ; r2, r1 = movc ft2, ft0, ft0, ft0
    r3@w1 = fadd.sat r3, 0 ; r2 = pck.cov r2@s3
    ft4 = logical.or.mska r2, 0, r8 ; p0 = shift.lsl.nz ft4, 0
    if(p0) p0 = tst.z.u32 r7
    if(p0) ft4 = logical.or.mska r9, 0, 5 ; p0 = shift.lsl.nz ft4, 0
    if(p0) depthf r3 {olchk}
    wdf.drc0
    r2 = movc.always sr53@s1, sr53@s1
    ft0 = imadd32 sh0, 0x80000000, 0 ; ft1 = mbyp r1 ; ft2 = pck.one ; tst.z.s32 ft0 ; r3 = movc ft1, ft2
    ft0 = unpck.s32 r2 ; ft1 = mbyp 0 ; ft2 = pck.one ; tst.gz.u32 r10@s1 ; r2, r1 = movc ft0, ft0, ft2, ft1
    rpt4 r4 = pck.u8888.scale r0 {pad=3}
    po0 = mbyp r4 {olchk end}
