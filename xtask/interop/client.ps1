# Drives both APIs with PowerShell's web cmdlets, as the vendors' pages do.
Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

[string] $text = "$([char]0x6784)$([char]0x5efa) $([char]::ConvertFromUtf32(0x1f642))"
[string] $echo = "$text`n" + '#script [{"echo": "input"}]'

function Read-AutomationFile([string] $Name) {
    (Get-Content -Raw (Join-Path $env:OPENBOT_AUTOMATION_DIR $Name)).Trim()
}

function Assert-Text([string] $Answer) {
    if (-not $Answer.Contains($text)) { throw "expected $text in: $Answer" }
}

[string] $agent = (Read-AutomationFile 'url') + '/v1/agents/agent-1'
[hashtable] $headers = @{ Authorization = 'Bearer ' + (Read-AutomationFile 'token') }

# A run carries its payload to the agent.
[psobject] $receipt = Invoke-RestMethod -Method Post -Uri "$agent/routines/routine-1/run" -Headers $headers `
    -ContentType 'application/json' -Body (@{ payload = $echo } | ConvertTo-Json) -TimeoutSec 60
[datetime] $deadline = (Get-Date).AddSeconds(60)
do {
    [psobject] $delivery = Invoke-RestMethod -Uri "$agent/deliveries/$($receipt.deliveryId)" -Headers $headers -TimeoutSec 60
} until ($delivery.answer -or (Get-Date) -gt $deadline)
Assert-Text $delivery.answer

# A task's stream is read whole.
[hashtable] $task = @{ engine = 'pc_manager'; config_id = 'default'; prompt = $echo; metadata = @{ source = 'interop' } }
[psobject] $reply = Invoke-WebRequest -Method Post -Uri "$env:WINCLAW_LOCAL_BASE_URL/api/external/tasks/stream" `
    -ContentType 'application/json' -Body ($task | ConvertTo-Json -Depth 5) -TimeoutSec 60
[psobject[]] $events = @($reply.Content -split '\r?\n') -match '^data: ' -replace '^data: ' | ConvertFrom-Json
Assert-Text ($events | Where-Object type -EQ 'done').content
