; What the meanings of the ops have in common. Each mirrors a function of `numerics`.

(define-sort Word () (_ BitVec 32))
(define-fun sign ((a Word)) Word (bvand a #x80000000))
(define-fun magnitude ((a Word)) Word (bvand a #x7fffffff))
(define-fun is-nan ((a Word)) Bool (bvugt (magnitude a) #x7f800000))
(define-fun flush ((a Word)) Word
  (concat ((_ extract 31 23) a) (ite (= ((_ extract 30 23) a) #x00) (_ bv0 23) ((_ extract 22 0) a))))
; Float arithmetic neither reads nor writes a denormal, and treats all NaNs alike.
(define-fun tidy ((a Word)) Word (ite (is-nan a) #x7fc00000 (flush a)))
(define-fun value ((a Word)) Float32 ((_ to_fp 8 24) (flush a)))
(define-fun saturate ((a Word)) Word
  (ite (bvugt a #x7f800000) #x00000000 (ite (bvugt a #x3f800000) #x3f800000 (flush a))))
(define-fun smaller ((a Word) (b Word)) Word (ite (bvult (magnitude a) (magnitude b)) (magnitude a) (magnitude b)))
(define-fun larger ((a Word) (b Word)) Word (ite (bvult (magnitude a) (magnitude b)) (magnitude b) (magnitude a)))

(define-fun merge ((m Word) (ones Word) (zeros Word)) Word (bvor (bvand ones m) (bvand zeros (bvnot m))))
(define-fun six-bits ((a Word)) Word (bvand a #x0000003f))
(define-fun count ((a Word)) Word (bvand a #x0000001f))
(define-fun mask ((n Word) (offset Word)) Word (bvshl (bvnot (bvshl #xffffffff (six-bits n))) (six-bits offset)))
(define-fun shift-signed ((a Word) (n Word) (sign-bit Word)) Word
  (let ((above (ite (bvugt sign-bit #x0000001f) #x00000000 (bvsub #x0000001f sign-bit))))
    (bvashr (bvashr (bvshl a above) above) (count n))))
