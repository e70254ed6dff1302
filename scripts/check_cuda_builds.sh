#!/usr/bin/env bash
# Checks what CMake makes of other compilers and GPUs, by stand-ins for nvcc and nvidia-smi. Then
# compiles the kernels for the oldest GPU of a default build, where a warning of ptxas is an error.
. "$(dirname "$0")/common.sh"

nvcc=$(command -v nvcc) || fail "this check needs nvcc"
need_toolchain
make_scratch
unset CUDAARCHS CUDACXX

mkdir "$scratch/bin"
cat >"$scratch/bin/nvcc" <<END
#!/bin/sh
case "\$1" in
  --version) "$nvcc" --version | sed -E "s/release [0-9.]+/release \$RELEASE/" ;;
  --list-gpu-arch) printf 'compute_%s\n' \$KNOWN ;;
  *) [ -z "\$BROKEN" ] && exec "$nvcc" "\$@" ;;
esac
END
cat >"$scratch/bin/nvidia-smi" <<'END'
#!/bin/sh
[ -n "$GPUS" ] && printf '%s\n' $GPUS
END
chmod +x "$scratch"/bin/*
export RELEASE=13.0 KNOWN="75 80 86 90" GPUS='' BROKEN=''

# expect MODE PATTERN configures with the stand-ins. Its messages and status match the pattern.
expect() {
  local said status=0
  rm -rf "$scratch/build"
  PATH=$scratch/bin:$PATH cmake -S . -B "$scratch/build" -G Ninja -DDECLOPS_CUDA="$1" \
    -DCUDAToolkit_ROOT="$(dirname "$nvcc")/.." -DDECLOPS_OPENMP=OFF >"$scratch/log" 2>&1 || status=$?
  said="$(tr -s ' \n' ' ' <"$scratch/log") status $status"
  [[ $said =~ $2 ]] || fail "CMake was to say '$2', but said: $said"
  say "$1, nvcc $RELEASE, GPUs [$GPUS]: $2"
}
expect AUTO 'kernels for 75-real;80-real;90 .* status 0'
GPUS="6.1 8.6 12.0" expect AUTO 'sm_61 GPU is left out.* kernels for 86;90 .* status 0'
GPUS=7.0 expect AUTO 'CPU only: .*\(sm_70\) is too old.* no CUDA kernels .* status 0'
RELEASE=12.0 expect AUTO 'CPU only: .*release 12.0.* 12.1 or later.* no CUDA kernels .* status 0'
BROKEN=yes expect AUTO 'CPU only: .* cannot compile .* no CUDA kernels .* status 0'
RELEASE=12.0 expect ON 'cannot build its CUDA kernels: .*release 12.0.* status 1'

configure oldest_gpu -DDECLOPS_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=75-real -DDECLOPS_WERROR=ON \
  -DCMAKE_CUDA_FLAGS=-Xptxas=--warning-as-error
compile oldest_gpu declops
say "The kernels compile for sm_75 with no warning"
