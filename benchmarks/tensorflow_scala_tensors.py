"""tensorflow_scala: a tensor is never freed.

Report: https://github.com/eaplatanios/tensorflow_scala/issues/87
Case:   cases/tensorflow-scala-tensors/ has the workload, its variants, and a lock for each release.
Run:    asv run tensorflow-scala-tensors

track_peakmem           the most memory resident at once
track_retained_bytes    live bytes that each step leaves behind, in the JVM's heap and in malloc's
track_disposer_records  entries that each step leaves in the Disposer's table
track_reproduced        1 if track_disposer_records reaches the case's threshold, else 0

The fixing commit was first tagged in 0.2.0. The first release with it that has a pin is 0.2.4.
"""

from leakbench.asvplugin.benchmarks import benchmark_class

TensorflowScalaTensors = benchmark_class("tensorflow-scala-tensors")
