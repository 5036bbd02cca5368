    r2 = imadd32 3, 21, 1 ; ft1 = mbyp vi0 ; p0 = tst.g.s32 ft0, ft1
    ignorepe r3 = cndst.p0.adjust1 0
    br.allinst L5
    ft0 = mbyp vi0 ; p0 = tst.l.u32 ft0, 16@s3
    r0 = imadd32 vi0, 4, 0
    if(p0) idx1 = shift.shr r0, 2
    if(p0) cf4[idx1] = mbyp 0
    mutex.lock 1
    r1 = mbyp cf1 ; p0 = tst.z.s32 sr51@s1
    if(p0) r4 = mbyp cf0
    if(p0) cf0 = imadd32 r4, 1, 1
    ft0 = mbyp cf0 ; p0 = tst.ne.s32 ft0, 2@s3
    ignorepe r3 = cndst.p0.adjust1 r3
    br.allinst L1
    ignorepe r3 = cndst.adjust1 r3
L0:
    mutex.sleep 1
    mutex.lock 1
    ft0 = mbyp cf1 ; p0 = tst.ne.s32 ft0, r1@s3
    ignorepe r3 = cndsm.p0 r3, 1
    br.anyinst L0
    ignorepe r3 = cndend.adjust1 r3
L1:
    ignorepe r3 = cndef.adjust1 r3
    p0 = tst.z.s32 sr51@s1
    if(p0) cf0 = mbyp 0
    if(p0) cf1 = imadd32 r1, 1, 1
    ignorepe r3 = cndend.adjust1 r3
    mutex.wakeup 1
    r4, r5 = imadd64.s sh3, 1, sh0, sh1@s3
    r0, r1 = add64_32.s r4, r5, r0
    r0 = ld.drc0.bypass r0..1
    wdf.drc0
    ignorepe r3 = cndst.adjust1 r3
L2:
    p0 = tst.z.s32 r0
    ignorepe r3 = cndsm.p0 r3, 1
    r1 = logical.or.mska r0, 0, 15
    idx1 = bits 0, r0, r1 ; r0 = shift.shr ft1, 4
    cf4[idx1]@w1 = imadd32 cf4[idx1], 1, 1 {atom is4=ft1}
    br.anyinst L2
    ignorepe r3 = cndend.adjust1 r3
    mutex.lock 1
    r0 = mbyp cf3 ; p0 = tst.z.s32 sr51@s1
    if(p0) r1 = mbyp cf2
    if(p0) cf2 = imadd32 r1, 1, 1
    ft0 = mbyp cf2 ; p0 = tst.ne.s32 ft0, 2@s3
    ignorepe r3 = cndst.p0.adjust1 r3
    br.allinst L4
    ignorepe r3 = cndst.adjust1 r3
L3:
    mutex.sleep 1
    mutex.lock 1
    ft0 = mbyp cf3 ; p0 = tst.ne.s32 ft0, r0@s3
    ignorepe r3 = cndsm.p0 r3, 1
    br.anyinst L3
    ignorepe r3 = cndend.adjust1 r3
L4:
    ignorepe r3 = cndef.adjust1 r3
    p0 = tst.z.s32 sr51@s1
    if(p0) cf2 = mbyp 0
    if(p0) cf3 = imadd32 r0, 1, 1
    ignorepe r3 = cndend.adjust1 r3
    ft0 = imadd32 2, 24, 0 ; ft1 = mbyp vi0 ; p0 = tst.le.u32 ft0, ft1
    mutex.wakeup 1
    if(p0) r0 = imadd32 -6, 29, -2
    if(p0) r0 = imadd32 vi0, 4, r0
    if(p0) idx1 = shift.shr r0, 2
    if(p0) r0@w1 = imadd32 vi0, 4, r2 ; r2 = mbyp cf0[idx1]
    if(p0) r0, r1 = add64_32.s r4, r5, r0
    if(p0) r0 = atomic.add.drc0 r0..2
    wdf.drc0
    if(p0) r0, r1 = imadd64.s 20, 16, r4, r5@s3
    if(p0) r0 = atomic.umax.drc0 r0..2
    wdf.drc0
L5:
    ignorepe r3 = cndend.adjust1 r3 {pad=3}
    nop {end pad=2}
