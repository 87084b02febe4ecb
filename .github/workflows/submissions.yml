# Under pull_request_target, GitHub takes this file and the first checkout from this repository, and not
# from the pull request. Its files are only read as data: no step may install or run them.
name: submissions

on:
  pull_request_target:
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
              # Under leaderboard/submissions, an entry in format 1 is refused with status 1.
              # Status 3 is drift between platforms, which is nobody's fault.
              if [ -d "$folder" ]; then afbench verify "$folder" || [ $? -eq 3 ]; fi
            done
