-- For wrk: posts each line of a file in turn. The arguments are the file, and the milliseconds between two requests.
local requests, turn, pause = {}, 0, 0

function delay() return pause end

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
  end
  pause = tonumber(args[2])
  if pause == 0 then delay = nil end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("%d %d %d", summary.requests, failed, latency:percentile(99)))
end
