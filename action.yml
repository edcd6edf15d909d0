name: Lockstep
description: Check that an incremental data job gives the same result as its full rebuild
branding:
  icon: check-circle
  color: green

inputs:
  arguments:
    description: The command and its options. Quotes group words; nothing is expanded.
    default: test
  working-directory:
    description: The folder that holds lockstep.yml, or the projects that the arguments name
    default: .
  postgres:
    description: "true to install PostgreSQL's server programs, which `sandbox: postgres` needs"
    default: "false"

outputs:
  status:
    description: 0 equal or passed, 1 different or failed, 2 error, 3 inconclusive
    value: ${{ steps.lockstep.outputs.status }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        POSTGRES: ${{ inputs.postgres }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        source scripts/lib/setup.sh
        [[ $POSTGRES != true ]] || install_packages postgresql
        install_packages "${build_packages[@]}"
        build build -Dtests=disabled
        echo "$PWD/build" >>"$GITHUB_PATH"
    - id: lockstep
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/packaging/github-action"'
