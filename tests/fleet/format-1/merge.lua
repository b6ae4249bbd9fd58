-- Merges one process's request (request.rs) into one breaker's record (record.rs).
-- It adds up, leases and compares-and-sets. Whether the circuit should change is decided in Rust.

local VERSION = 1
local MAX_ENTRIES = 24 -- in the window and in the streak, so that a record's size is bounded
local LEASE = 3000 -- renewed at each tick, so only a dead process loses its lease
local ASK_EVERY = 100
local MAX_YIELD = 2000

local request = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local changed, granted, message

local function fresh()
  return { v = VERSION, period = '', since = 0, steered = 0, born = math.max(now, request.floor) }
end

local function both(a, b)
  if a and b and a ~= b then return '*' end
  return a or b
end

local function join(entries, index)
  local older, newer = entries[index], table.remove(entries, index + 1)
  older.calls = older.calls + newer.calls
  older.failures = older.failures + newer.failures
  older.by = both(older.by, newer.by)
  older.alone = older.by ~= '*' and (older.alone or newer.alone) or nil
end

-- Keeps `entries` in order of time. When there are too many, the two smallest neighbours become one.
local function insert(entries, at, calls, failures)
  local index = #entries + 1
  while index > 1 and entries[index - 1].at > at do index = index - 1 end
  table.insert(entries, index, { at = at, calls = calls, failures = failures, by = failures > 0 and request.me or nil })
  if request.window and request.window.span and index > 1 and entries[index - 1].at == at then
    join(entries, index - 1)
  end
  while #entries > MAX_ENTRIES do
    local smallest, least = 1, math.huge
    for i = 1, #entries - 1 do
      local older, newer = entries[i], entries[i + 1]
      -- Whose the failures are is worth more than their order.
      local size = (older.calls + newer.calls) * (both(older.by, newer.by) == '*' and 100 or 1)
      if size < least then smallest, least = i, size end
    end
    join(entries, smallest)
  end
end

local function add_to_window(record)
  local window, extent = record.window or {}, request.window
  for _, run in ipairs(request.runs) do
    local at = now - run.age
    if extent.span then at = at - at % math.ceil(extent.span / 10) end
    insert(window, at, run.calls, run.failures)
  end
  local calls = 0
  for _, entry in ipairs(window) do calls = calls + entry.calls end
  while #window > 0 and (extent.span and window[1].at <= now - extent.span
      or extent.calls and calls - window[1].calls >= extent.calls) do
    calls = calls - table.remove(window, 1).calls
  end
  record.window = window[1] and window
end

local function add_success(record, at)
  local kept = { { at = at, by = request.me } }
  for _, entry in ipairs(record.successes or {}) do
    if entry.by ~= request.me then table.insert(kept, entry) end
  end
  table.sort(kept, function(a, b) return a.at > b.at end)
  record.successes = { kept[1], kept[2] }
  local streak = record.streak or {}
  while streak[1] and streak[1].at <= at do table.remove(streak, 1) end
  record.streak = streak[1] and streak
  if not record.streak then record.hint_until = nil end
  -- The dependency has answered since, so what opened one process alone was that process's problem.
  local window = record.window or {}
  for index = #window, 1, -1 do
    if window[index].alone and window[index].at <= at then table.remove(window, index) end
  end
  record.window = window[1] and window
end

local function mark_alone(record)
  for _, entry in ipairs(record.window or {}) do
    if entry.by == request.me and not entry.alone then entry.alone, changed = true, true end
  end
end

local function add_hint(record, at, hint)
  if hint > 0 then record.hint_until = math.max(record.hint_until or 0, at + hint) end
end

local function add_evidence(record)
  if request.window then add_to_window(record) end
  if request.success_age then add_success(record, now - request.success_age) end
  if request.streak then
    local at = now - request.streak.age
    if not record.successes or at >= record.successes[1].at then
      record.streak = record.streak or {}
      insert(record.streak, at, request.streak.failures, request.streak.failures)
      add_hint(record, at, request.hint)
    end
  end
  changed = true
end

local function lease_name(number)
  return string.format('%s:%d', request.me, number)
end

local function probe_limit(record, want)
  local rounds = 1 + (record.passed or 0) + math.floor((now - record.opens_until) / want.cooldown)
  return math.min(want.probes, rounds * want.first_probes)
end

local function tend_leases(record)
  local before, leases, held = record.leases or {}, {}, 0
  for _, probe in ipairs(request.probes) do
    if (before[lease_name(probe.lease)] or 0) > now then
      if probe.passed then record.passed = (record.passed or 0) + 1 end
      if probe.failed then record.failed, record.last_to_fail = true, request.me end
      add_hint(record, now, probe.hint)
    end
  end
  local renewed = {}
  for _, number in ipairs(request.leases) do renewed[lease_name(number)] = true end
  for name, expires in pairs(before) do
    local is_own = name:sub(1, #request.me + 1) == request.me .. ':'
    if is_own then changed = true end
    if expires > now and (renewed[name] or not is_own) then
      leases[name] = is_own and now + LEASE or expires
      held = held + 1
    end
  end
  local want = request.want
  local yield = record.last_to_fail == request.me and math.min((record.opens_until - record.since) / 2, MAX_YIELD) or 0
  if want and now >= record.opens_until + yield and not record.failed
      and held < probe_limit(record, want) and (record.passed or 0) < want.success_threshold then
    leases[lease_name(want.lease)] = now + LEASE
    changed, granted = true, true
  end
  record.leases = next(leases) and leases
end

local function next_period(record, period)
  changed, message = true, 'changed'
  return {
    v = VERSION, period = period, since = math.max(now, record.since + 1), born = record.born,
    mode = record.mode, steered = record.steered, was_reset = record.was_reset, successes = record.successes,
  }
end

local function obey(record, steer)
  if steer.restores then
    if record.steered >= steer.restores then return record end
  elseif steer.reset or steer.mode ~= (record.mode or 'auto') then
    record = next_period(record, steer.to)
  end
  record.mode, record.was_reset = steer.mode, steer.reset
  record.steered = steer.restores or math.max(now, record.steered + 1)
  changed, message = true, 'changed'
  return record
end

local function merge(record)
  changed, granted, message = false, false, nil
  if record.born < request.floor then
    record = next_period(record, string.format('%d', request.floor))
    record.born, record.mode = math.max(now, request.floor), nil
  end
  if request.steer then record = obey(record, request.steer) end
  -- A record that has never changed may have been flushed, so it takes evidence from any period.
  local is_current = not request.period or request.period == record.period or record.period == ''
  if record.opens_until then
    tend_leases(record)
  elseif is_current and request.runs[1] then
    add_evidence(record)
  end
  if request.tripped then mark_alone(record) end
  local change = request.change
  if change and change.from == record.period then
    local last_to_fail = record.last_to_fail
    record = next_period(record, change.to)
    record.setbacks, record.since = change.setbacks, change.restores or record.since
    if change.wait then record.opens_until, record.last_to_fail = now + change.wait, last_to_fail end
  elseif request.ask and math.abs(now - (record.asked or 0)) >= ASK_EVERY then
    record.asked, changed, message = now, true, 'report'
  end
  local peer_settings = type(record.settings) == 'string' and record.settings or ''
  record.settings = request.settings
  local lifetime = request.idle + math.max((record.opens_until or now) - now, request.window and request.window.span or 0)
  assert(lifetime < 1e13 and record.since + record.steered >= 0)
  return cjson.encode(record), peer_settings, string.format('%d', lifetime), (record.mode or 'auto') ~= 'auto'
end

local stored = redis.pcall('GET', KEYS[1])
if type(stored) == 'table' then
  if not stored.err:find('WRONGTYPE') then return stored end
  return { 'wrong_type', now, '', '', 0 }
end

local status, ok, json, peer_settings, lifetime, is_forced = 'ok', false, nil, nil, nil, nil
if stored then
  local decoded, record = pcall(cjson.decode, stored)
  local version = decoded and type(record) == 'table' and record.v
  if type(version) == 'number' and version > VERSION then return { 'newer', now, '', '', 0 } end
  if version == VERSION and not request.discard then
    ok, json, peer_settings, lifetime, is_forced = pcall(merge, record)
  end
  if not ok then status = 'corrupt' end
end
if not ok then json, peer_settings, lifetime, is_forced = merge(fresh()) end

if changed or status == 'corrupt' then
  redis.call('SET', KEYS[1], json, 'PX', lifetime)
elseif is_forced then
  redis.call('PEXPIRE', KEYS[1], lifetime)
end
if message then redis.call('PUBLISH', request.channel, table.concat({ message, request.me, request.topic }, ' ')) end
return { status, now, json, peer_settings, granted and 1 or 0 }
