    ft4 = logical.or.mska vi0, 0, 2 ; r0 = shift.shr ft4, 1
    r0 = unpck.s32 r0
    r1 = shift.shr vi6, 4
    r1 = unpck.u32 r1
    r2 = fadd vi2, 0.5 ; r4 = fadd vi1, 0.5
    _, r3 = fred.sin.a vi5, 0
    r3 = fred.sin.b vi5, r3
    r5 = fsinc r3
    if(p0) r5 = fmul r5, r3
    r3 = logical.or.mska vi0, 0, 1
    r1@w1 = unpck.s32 r3 ; r3 = fadd r1, r0
    r6 = logical.or.mska vi6, 0, 15
    r6@w1 = unpck.u32 r6 ; r0 = fadd -0.5, r0
    _, r7 = fred.cos.a vi5, 0
    r7 = fred.cos.b vi5, r7
    r8 = fsinc r7
    if(p0) r8 = fmul r8, r7
    r6 = fadd r6, r1 ; ft2 = pck.zero ; uvsw.write.w1 2, ft2
    r1 = fadd -0.5, r1 ; ft2 = pck.one ; uvsw.write.w1 3, ft2
    r7 = fmul r0, vi4 ; ft2 = pck.one ; uvsw.write.w1 10, ft2
    ft0 = fmul r6, 0.0625 ; ft1 = fmul r1, vi3 ; r6, w1 = movc.always ft1, ft1, ft0, ft0 ; uvsw.write.w1 4, w1
    ft0 = fmad r5, r6, r2 ; ft1 = fmul r3, 0.0625 ; r9, w1 = movc.always ft0, ft0, ft1, ft1 ; uvsw.write.w1 5, w1
    rpt4 r0 = unpck.u8888.scale vi7
    ft0 = fmul r0, r3 ; ft1 = fmad r8, r6, r4 ; r0, w1 = movc.always ft1, ft1, ft0, ft0 ; uvsw.write.w1 6, w1
    ft0 = fmul r1, r3 ; ft1 = fmad r8, r7, r9 ; r1, w1 = movc.always ft1, ft1, ft0, ft0 ; uvsw.write.w1 7, w1
    ft0 = fmul r2, r3 ; ft1 = fmad -r5, r7, r0 ; r0, w1 = movc.always ft1, ft1, ft0, ft0 ; uvsw.write.w1 8, w1
    ft0 = fadd -sh1, r1 ; r1, w1 = movc.always ft0, ft0, r3@s3, r3@s3 ; uvsw.write.w1 9, w1
    r1 = fmul floor(r1), 2.0 ; r0 = fadd -sh0, r0
    ft0 = fmad sh3, r1, -1.0 ; ft1 = fmul floor(r0), 2.0 ; r0, w1 = movc.always ft1, ft1, ft0, ft0 ; uvsw.write.w1 1, w1 {pad=2}
    ft0 = fmad sh2, r0, -1.0 ; w0 = movc.always ft0, ft0 ; uvsw.write.emit.endtask 0, w0 {end}
