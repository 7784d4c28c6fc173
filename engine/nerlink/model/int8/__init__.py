"""BERT-like encoders in int8 on the CPU, by compiled kernels that read the weights file in place."""
