-- Edits model.fab as a user would, and writes what Neovim showed to seen.json. See editors_test.py.
local seen = {}

local function wait_for(condition)
  assert(vim.wait(300000, condition, 10), "the server did not answer")
end

local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "c") > 0, text)
end

local function ask(method, parameters)
  local _, response = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, parameters, 300000))
  return response.result
end

local function here()
  return vim.lsp.util.make_position_params(0, "utf-16")
end

local function session()
  vim.cmd("edit model.fab")
  wait_for(function() return #vim.diagnostic.get(0) > 0 end)
  local problem = vim.diagnostic.get(0)[1]
  seen.underlined = vim.fn.getline(problem.lnum + 1):sub(problem.col + 1, problem.end_col)

  vim.api.nvim_buf_set_text(0, problem.lnum, problem.col, problem.end_lnum, problem.end_col, { "𝑥" })
  wait_for(function() return #vim.diagnostic.get(0) == 0 end)

  go_to("𝑥.sum")
  seen.hover = ask("hover", here()).contents.value
  local line = vim.fn.line(".")
  vim.lsp.buf.definition()
  wait_for(function() return vim.fn.line(".") ~= line end)
  seen.definition = vim.fn.getline("."):sub(vim.fn.col("."))

  go_to("sum")
  seen.completions = vim.tbl_map(function(item) return item.label end, ask("completion", here()))
  local document = { textDocument = here().textDocument }
  local range = { start = { line = 0, character = 0 }, ["end"] = { line = 9, character = 0 } }
  seen.hint = ask("inlayHint", vim.tbl_extend("keep", document, { range = range }))[1].label
  vim.lsp.util.apply_text_edits(ask("formatting", document), vim.api.nvim_get_current_buf(), "utf-16")
  vim.cmd("write")
end

seen.failure = select(2, pcall(session))
vim.fn.writefile({ vim.json.encode(seen) }, "seen.json")
vim.cmd("qall!")
