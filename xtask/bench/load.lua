-- A script for wrk that prints the totals as JSON.
-- Given a path, a number of agents and a prefix for retry keys, it posts a new message to each agent in turn.

---@param arguments string[]
function init(arguments)
  local path, agents, prefix = arguments[1], tonumber(arguments[2]), arguments[3]
  if not path then
    return
  end
  local templates, sent = {}, 0
  local body = '{"text":"Run the tests and tell me what failed.","clientMessageId":"' .. prefix .. '-########"}'
  for agent = 1, agents do
    templates[agent] = wrk.format("POST", (path:gsub("{agentId}", "agent-" .. agent)), nil, body):sub(1, -11)
  end

  ---@return string
  function request()
    sent = sent + 1
    -- Scattered, as random keys are, since keys in order would flatter an index.
    return templates[sent % agents + 1] .. ('%08x"}'):format(sent * 40503001 % 2 ^ 32)
  end
end

---@param summary { requests: integer, duration: integer, errors: table<string, integer> }
function done(summary)
  local errors = 0
  for _, count in pairs(summary.errors) do
    errors = errors + count
  end
  print(('{"replies":%d,"microseconds":%d,"errors":%d}'):format(summary.requests, summary.duration, errors))
end
