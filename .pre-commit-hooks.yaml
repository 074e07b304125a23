# Names resolve across files, so both hooks scan the whole project whichever files changed.
- id: paddlify-scan
  name: paddlify scan
  description: Fail if the project uses something of PyTorch that does not convert to PaddlePaddle.
  entry: paddlify scan
  args: [.]
  language: python
  types_or: [python, jupyter]
  pass_filenames: false
- id: paddlify-scan-installed
  name: paddlify scan
  description: The same, with the paddlify on PATH, so that nothing is compiled.
  entry: paddlify scan
  args: [.]
  language: system
  types_or: [python, jupyter]
  pass_filenames: false
