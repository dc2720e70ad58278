import Foreign
import Foreign.C

foreign import ccall "mamba2_get_version" getVersion :: IO CInt
foreign import ccall "mamba2_step_fp8" step :: Ptr () -> Ptr () -> IO CInt
foreign import ccall "mamba2_error_string" errorString :: CInt -> IO CString

main :: IO ()
main = do
  version <- getVersion
  message <- step nullPtr nullPtr >>= errorString >>= peekCString
  putStrLn ("mamba2 " ++ show version ++ ": " ++ message)
