name: mcproof
description: Check or fuzz a Model Context Protocol server, with annotations, a job summary and a certificate
branding:
  icon: check-circle
  color: green

inputs:
  mode:
    description: check, fuzz, replay, client, merge or audit
    default: check
  command:
    description: The command that starts the server, or the client. It is split at spaces, minding quotes, and no shell runs it
    default: ""
  url:
    description: The server's HTTP endpoint
    default: ""
  args:
    description: Further options and files, split as the command is
    default: ""
  working-directory:
    description: The folder to run in, where mcproof.toml is read
    default: .
  out:
    description: The folder for reports and reproducers, relative to the working directory
    default: .mcproof
  artifact:
    description: Upload that folder under this name. Empty for no upload
    default: mcproof
  binary:
    description: An mcproof that is already installed
    default: ""
  packages:
    description: A URL or folder with the packages of a release. By default the release of this action's tag, or else a build
    default: ""

outputs:
  status:
    description: 0 if nothing fails the gate, 1 if something does, 2 if the server could not be tested
    value: ${{ steps.run.outputs.status }}
  reports:
    description: The folder with report.json, junit.xml, report.sarif, certificate.html and badge.svg
    value: ${{ steps.run.outputs.reports }}

# Inputs reach the scripts as environment variables, never as text that a shell reads.
runs:
  using: composite
  steps:
    - id: package
      if: inputs.binary == ''
      shell: bash
      env:
        MCPROOF_PACKAGES: ${{ inputs.packages }}
        MCPROOF_REPOSITORY: ${{ github.action_repository }}
        MCPROOF_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" package
    - id: source
      if: inputs.binary == '' && steps.package.outputs.installed != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" key
    - id: cache
      if: steps.source.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/mcproof
        key: mcproof-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build
    # Saved now, since a job that fails the gate saves nothing at its end.
    - if: steps.source.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/mcproof
        key: mcproof-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.key }}
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MCPROOF_MODE: ${{ inputs.mode }}
        MCPROOF_COMMAND: ${{ inputs.command }}
        MCPROOF_URL: ${{ inputs.url }}
        MCPROOF_ARGS: ${{ inputs.args }}
        MCPROOF_OUT: ${{ inputs.out }}
        MCPROOF_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
    - if: ${{ !cancelled() && inputs.artifact != '' && steps.run.outputs.reports != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.reports }}
        include-hidden-files: true
        if-no-files-found: ignore
