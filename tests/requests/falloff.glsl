float falloff(float x) {
    return inversesqrt(x * x + 1.0);
}
