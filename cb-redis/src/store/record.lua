-- Merges one process's request (request.rs) into one breaker's record (record.rs).
-- It appends, counts and compares-and-sets. Every rule of the circuit is in Rust.
-- A report that is sent twice counts once, unless it was folded in between.

local VERSION = 1
local MAX_REPORTS = 64 -- that wait to be folded into the history, so that a record's size is bounded
local LEASE = 3000 -- renewed each second, so only a dead process loses its lease
local ASK_EVERY = 25 -- a question wakes every process
local ANSWERS_LAST = 250 -- how long a count of calls in flight is believed
local TURN = 2 -- between routine requests, however many processes there are
local MAX_TURN_WAIT = 30000

local request = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local granted, message

local function fresh()
  return { v = VERSION, period = '', since = 0, steered = 0, born = math.max(now, request.floor) }
end

local function next_period(record, period, since)
  message = 'changed'
  return {
    v = VERSION, period = period, since = math.max(since, record.since + 1), born = record.born,
    mode = record.mode, steered = record.steered, was_reset = record.was_reset,
    successes = record.successes, turn = record.turn,
  }
end

-- A command closes the circuit, unless that opened later than the command was given.
local function close_for_command(record, at)
  if record.since > at then return record end
  return next_period(record, string.format('%d', at), at)
end

local function obey(record)
  local command, floor = request.command, request.floor
  if record.born < floor then
    if record.steered <= floor and (record.mode or 'auto') ~= 'auto' then
      record = close_for_command(record, floor)
    elseif record.born < request.swept then
      record = close_for_command(record, request.swept)
    end
    record.born = math.max(now, floor)
    if record.steered <= floor then record.mode = nil end
  end
  if command and record.steered < command.at then
    local resets = command.reset and record.since <= command.at
    if resets or command.mode ~= (record.mode or 'auto') then record = close_for_command(record, command.at) end
    record.mode, record.steered, record.was_reset = command.mode, command.at, resets
    message = 'changed'
  end
  return record
end

local function add_report(record, report)
  local reports = record.reports or {}
  for _, known in ipairs(reports) do
    if known:find(report, 1, true) then return end
  end
  table.insert(reports, string.format('%d %s', now, report))
  if #reports > MAX_REPORTS then table.remove(reports, 1) end
  record.reports = reports
end

local function fold_reports(record, fold)
  if fold.period ~= record.period or fold.folds ~= (record.folds or 0) then return end
  local rest = {}
  for _, report in ipairs(record.reports or {}) do
    if report == fold.last then rest = {} else table.insert(rest, report) end
  end
  record.history, record.reports, record.folds = fold.history, rest[1] and rest, fold.folds + 1
end

local function add_success(record, at)
  local kept = { { at = at, by = request.me } }
  for _, entry in ipairs(record.successes or {}) do
    if entry.by ~= request.me then table.insert(kept, entry) end
  end
  table.sort(kept, function(a, b) return a.at > b.at end)
  record.successes = { kept[1], kept[2] }
  -- Release 0.1 keeps its own list of failures in a row, which this success ends too.
  if record.streak and record.streak[#record.streak].at <= at then record.streak, record.hint_until = nil, nil end
end

local function tend_calls(record)
  if request.fold then fold_reports(record, request.fold) end
  if request.report then add_report(record, request.report) end
  if request.success_age then add_success(record, now - request.success_age) end
  if request.ask and math.abs(now - (record.asked or 0)) >= ASK_EVERY then
    record.were_running = now - (record.asked or 0) < ANSWERS_LAST and record.running or nil
    record.asked, record.running = now, 0
    message = message or 'report'
  end
  if request.running then record.answers = (record.answers or 0) + 1 end
  if now - (record.asked or 0) >= ANSWERS_LAST then
    record.running, record.were_running = nil, nil
  elseif request.running then
    record.running = (record.running or 0) + request.running
  end
end

local function lease_name(number)
  return string.format('%s:%d', request.me, number)
end

local function tend_leases(record)
  local before, began, leases, starts, held = record.leases or {}, record.began or {}, {}, {}, 0
  for _, probe in ipairs(request.probes) do
    local name = lease_name(probe.lease)
    if (before[name] or 0) > now then
      if probe.passed then record.passed = (record.passed or 0) + 1 end
      if probe.failed then
        record.failed, record.last_to_fail = true, request.me
        record.failed_after = math.max(record.failed_after or 0, probe.took)
        record.hint_until = math.max(record.hint_until or 0, now + probe.hint)
      end
    end
  end
  local renewed = {}
  for _, number in ipairs(request.leases) do renewed[lease_name(number)] = true end
  for name, expires in pairs(before) do
    local is_own = name:sub(1, #request.me + 1) == request.me .. ':'
    if expires > now and (renewed[name] or not is_own) then
      leases[name], starts[name], held = is_own and now + LEASE or expires, began[name], held + 1
    end
  end
  local want = request.want
  if want and want.period == record.period and not record.failed and held < want.limit then
    leases[lease_name(want.lease)], starts[lease_name(want.lease)], granted = now + LEASE, now, true
  end
  record.leases, record.began = next(leases) and leases, next(starts) and starts
  record.offered = (record.offered or 0) + request.offered
end

local function apply(record, change)
  local last_to_fail = record.last_to_fail
  record = next_period(record, change.to, now)
  record.setbacks, record.memory, record.since = change.setbacks, change.memory, change.restores or record.since
  if change.wait then record.opens_until, record.last_to_fail = now + change.wait, last_to_fail end
  return record
end

local function merge(record)
  granted, message = false, nil
  local peer_settings = type(record.settings) == 'string' and record.settings or ''
  record = obey(record)
  if record.opens_until then tend_leases(record) else tend_calls(record) end
  if request.change and request.change.from == record.period then record = apply(record, request.change) end
  record.turn = math.min(math.max(record.turn or 0, now) + TURN, now + MAX_TURN_WAIT)
  record.settings = request.settings or peer_settings
  local lifetime = request.keep + math.max((record.opens_until or now) - now, 0)
  assert(lifetime < 1e13 and record.since + record.steered >= 0)
  return cjson.encode(record), peer_settings, string.format('%d', lifetime)
end

local stored = redis.pcall('GET', KEYS[1])
if type(stored) == 'table' then
  if not stored.err:find('WRONGTYPE') then return stored end
  return { 'wrong_type', now, '', '', 0 }
end

local status, ok, json, peer_settings, lifetime = 'ok', false, nil, nil, nil
if stored then
  local decoded, record = pcall(cjson.decode, stored)
  local version = decoded and type(record) == 'table' and record.v
  if type(version) == 'number' and version > VERSION then return { 'newer', now, '', '', 0 } end
  if version == VERSION and not request.discard then ok, json, peer_settings, lifetime = pcall(merge, record) end
  if not ok then status = 'corrupt' end
end
if not ok then json, peer_settings, lifetime = merge(fresh()) end

redis.call('SET', KEYS[1], json, 'PX', lifetime)
if message then
  local words = { message, request.me, request.topic }
  if message == 'changed' then words[4], words[5] = string.format('%d', now), json end
  redis.call('PUBLISH', request.channel, table.concat(words, ' '))
end
return { status, now, json, peer_settings, granted and 1 or 0 }
