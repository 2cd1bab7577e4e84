name: agentwire conformance
description: Checks a host of OpenBot's Local scripts API or WinClaw's task API against their specification.
branding:
  icon: check-circle
  color: green

inputs:
  spawn:
    description: A command that starts the host and prints its ready line. {dir} stands for a new data folder.
  openbot:
    description: In place of spawn, the automation folder of a running OpenBot host.
  winclaw:
    description: In place of spawn, the base URL of a running WinClaw host.
  disposable:
    description: Whether that running host is fresh and will be thrown away.
    default: "false"
  scripted:
    description: Whether the host plays `#script` lines.
    default: "false"
  target:
    description: A JSON file with what the APIs cannot tell about the host.
  only:
    description: The requirements to check, as one id or pattern a line. By default, all.
  baseline:
    description: A file of known failures and skips.
  strict:
    description: Whether a missed `should` fails the job.
    default: "false"
  no-skips:
    description: Whether a skip fails the job.
    default: "false"
  timeout:
    description: How long a reply or a scripted turn may take, such as 30s.
  silence:
    description: How long a scripted task stays silent, such as 35s.
  seed:
    description: The seed of the generated cases.
  cases:
    description: Scales the number of generated cases of each property.
  reports:
    description: The folder for report.json, junit.xml, report.html and the saved steps of generated failures.
    default: agentwire-reports
  working-directory:
    description: Where the suite and the host run. The other paths are relative to it.
    default: .

runs:
  using: composite
  steps:
    - name: Build the suite
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/build.sh"
    - name: Check the host
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel in the environment, so that no shell ever reads one as code.
      env:
        INPUT_SPAWN: ${{ inputs.spawn }}
        INPUT_OPENBOT: ${{ inputs.openbot }}
        INPUT_WINCLAW: ${{ inputs.winclaw }}
        INPUT_DISPOSABLE: ${{ inputs.disposable }}
        INPUT_SCRIPTED: ${{ inputs.scripted }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_NO_SKIPS: ${{ inputs.no-skips }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_SILENCE: ${{ inputs.silence }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_CASES: ${{ inputs.cases }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"
