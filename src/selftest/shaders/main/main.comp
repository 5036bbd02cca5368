layout(local_size_x = 32) in;
layout(binding = 1) writeonly buffer Results { uvec4 results[]; };

// Further rows of workgroups repeat the first, to take time.
void main() {
    results[gl_GlobalInvocationID.x] = result_of(gl_GlobalInvocationID.x);
}
