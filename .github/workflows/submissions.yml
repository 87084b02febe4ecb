# The checker comes from main. The pull request's files are only read as data: no step may install or run them.
# GitHub blocks pull_request_target in public repositories by default, so this runs under pull_request.
name: submissions

on:
  pull_request:
    branches: [main]

permissions:
  contents: read

jobs:
  replay:
    runs-on: ubuntu-24.04
    env:
      PROPOSED: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the checker
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri
          pip install -c constraints.txt .
      - name: Fetch the pull request, beside the working folder
        run: |
          git fetch origin "$PROPOSED"
          git worktree add --detach "$RUNNER_TEMP/proposed" "$PROPOSED"
      - name: Leave verdicts to the maintainers
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: git diff --exit-code --name-only "HEAD...$PROPOSED" -- 'leaderboard/submissions/*.verdict.json'
      - name: Replay the submissions that changed
        shell: bash
        run: |
          git diff -z --name-only "HEAD...$PROPOSED" -- leaderboard/submissions | cut -z -d/ -f1-4 | sort -zu |
            while IFS= read -r -d '' name; do
              folder="$RUNNER_TEMP/proposed/$name"
              [ -d "$folder" ] || continue
              address=$(jq -r '.archive // empty' "$folder/traces.json" 2> /dev/null || true)
              # Status 3 is drift between platforms, which is nobody's fault.
              afbench verify "$folder" ${address:+--traces "$address"} < /dev/null || [ $? -eq 3 ]
            done
