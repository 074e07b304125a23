name: paddlify check
description: Convert a PyTorch project to PaddlePaddle, and check that the result gives torch's numbers.

inputs:
  command:
    description: What to run in the project, such as `train.py --epochs 1`, `-m package.train` or `pytest tests`.
    required: true
  source:
    description: The PyTorch project.
    default: .
  torch-python:
    description: An interpreter that can run the original.
    default: python
  with:
    description: Installed packages to convert too, such as `timm,torchvision`.
    default: ""
  steps:
    description: Stop after this many optimizer steps. Empty runs to the end.
    default: "20"
  output:
    description: Where the converted project goes. Empty means a temporary folder.
    default: ""
  convert-options:
    description: More options for `paddlify convert`.
    default: ""
  check-options:
    description: More options for `paddlify check`.
    default: ""
  artifact:
    description: The name under which the HTML, JSON and JUnit reports are uploaded. Empty uploads nothing.
    default: paddlify-reports

runs:
  using: composite
  steps:
    - name: Install paddlify and Paddle
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github_action.sh" install'
      env:
        INPUT_TORCH_PYTHON: ${{ inputs.torch-python }}
    - name: Convert
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github_action.sh" convert'
      env:
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_TORCH_PYTHON: ${{ inputs.torch-python }}
        INPUT_WITH: ${{ inputs.with }}
        INPUT_CONVERT_OPTIONS: ${{ inputs.convert-options }}
    - name: Check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github_action.sh" check'
      env:
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_TORCH_PYTHON: ${{ inputs.torch-python }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_STEPS: ${{ inputs.steps }}
        INPUT_CHECK_OPTIONS: ${{ inputs.check-options }}
    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/paddlify-reports
        if-no-files-found: ignore
