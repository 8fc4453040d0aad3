namespace ds {

__global__ void ProbeKernel() {}

void CudaLaunchProbe() { ProbeKernel<<<1, 1>>>(); }

}  // namespace ds
